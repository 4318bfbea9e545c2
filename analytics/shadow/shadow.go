// Package shadow compares a candidate model with the primary one, on the calls
// that both answered.
package shadow

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// A Report is of the two models that were paired last. A figure is nil when
// there is nothing to work it out from, and a delta is candidate less primary.
type Report struct {
	QuestionID       string   `json:"question_id"`
	PrimaryModel     *string  `json:"primary_model"`
	CandidateModel   *string  `json:"candidate_model"`
	Pairs            uint64   `json:"pairs"`
	LabeledPairs     uint64   `json:"labeled_pairs"`
	Agreement        *float64 `json:"agreement"` // the share with the same likeliest answer
	FlipRate         *float64 `json:"flip_rate"` // the share with another verdict under the primary's policy
	McNemar          McNemar  `json:"mcnemar"`
	Accuracy         Both     `json:"accuracy"`
	LogLoss          Both     `json:"log_loss"`
	LatencyP50Delta  *float64 `json:"latency_ms_p50_delta"`
	CostPer1000Delta *float64 `json:"cost_per_1000_delta"`
}

// McNemar is the exact, two-sided test of whether the models are right equally often.
type McNemar struct {
	B      uint64  `json:"b"` // only the primary was right
	C      uint64  `json:"c"` // only the candidate was
	PValue float64 `json:"p_value"`
}

// Both holds one figure for each model.
type Both struct {
	Primary   *float64 `json:"primary"`
	Candidate *float64 `json:"candidate"`
}

// maxAnswers is how many of a candidate's answers a report goes back for.
const maxAnswers = 50_000

// query takes the condition on both sides' rows. A refusal pairs with nothing.
const query = `
	WITH
		l.label_json != '' AS known,
		p.top_json = l.label_json AS primary_right,
		s.top_json = l.label_json AS candidate_right,
		answer -> -log(greatest(1e-6, if(p.type = 'noul',
			if(l.label_json = 'true', answer[1], 1 - answer[1]),
			answer[indexOf(q.label_hashes, cityHash64(JSONExtractRaw(l.label_json)))] / arraySum(answer)))) AS loss
	SELECT toString(p.model_served), toString(s.model_served), count(), countIf(known),
		avg(p.top_json = s.top_json), avgOrNull(p.verdict != s.verdict),
		countIf(known AND primary_right AND NOT candidate_right), countIf(known AND candidate_right AND NOT primary_right),
		avgOrNullIf(primary_right, known), avgOrNullIf(candidate_right, known),
		avgOrNullIf(loss(p.probabilities), known), avgOrNullIf(loss(s.probabilities), known),
		medianExactOrNull(s.latency_ms) - medianExactOrNull(p.latency_ms), 1000 * avgOrNull(s.cost_usd - p.cost_usd)
	FROM (SELECT * FROM decision_facts WHERE %[1]s AND role = 'primary' AND NOT refusal) AS p
	INNER JOIN (SELECT * FROM decision_facts WHERE %[1]s AND role = 'shadow' AND NOT refusal) AS s ON p.decision_id = s.primary_id
	LEFT ANY JOIN (SELECT decision_id, label_json FROM labeled_facts WHERE %[1]s AND role = 'shadow') AS l ON s.decision_id = l.decision_id
	LEFT ANY JOIN (SELECT question_id, label_hashes FROM question_rows WHERE project_id = $1 AND $2 IN (question_id, family_id)) AS q
		ON p.question_id = q.question_id
	GROUP BY p.model_served, s.model_served
	ORDER BY max(s.ts) DESC, count() DESC
	LIMIT 1
	SETTINGS join_use_nulls = 0`

// Compare reports on the pairs of a question, or of a family, in [from, to).
func Compare(ctx context.Context, d *db.DB, project uuid.UUID, q *wire.Question, from, to time.Time) (*Report, error) {
	column := "question_id"
	if q.IsFamily() {
		column = "family_id"
	}
	condition := "project_id = $1 AND " + column + " = $2 AND ts >= fromUnixTimestamp64Micro($3) AND ts < fromUnixTimestamp64Micro($4)"
	r := &Report{QuestionID: q.ID(), McNemar: McNemar{PValue: 1}}
	var answers uint64
	var oldest time.Time
	err := d.QueryRow(ctx, "SELECT count(), min(ts) FROM (SELECT ts FROM decision_rows WHERE "+condition+" AND shadow_of != toUUID($5) ORDER BY ts DESC LIMIT $6)",
		project, q.ID(), from.UnixMicro(), to.UnixMicro(), uuid.Nil, maxAnswers).Scan(&answers, &oldest)
	if err != nil {
		return nil, fmt.Errorf("finding the candidate's answers to %s: %w", q.ID(), err)
	}
	if answers == 0 {
		return r, nil
	}
	if answers == maxAnswers {
		from = oldest
	}
	err = d.QueryRow(ctx, fmt.Sprintf(query, condition), project, q.ID(), from.UnixMicro(), to.UnixMicro()).Scan(
		&r.PrimaryModel, &r.CandidateModel, &r.Pairs, &r.LabeledPairs, &r.Agreement, &r.FlipRate, &r.McNemar.B, &r.McNemar.C,
		&r.Accuracy.Primary, &r.Accuracy.Candidate, &r.LogLoss.Primary, &r.LogLoss.Candidate, &r.LatencyP50Delta, &r.CostPer1000Delta)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("comparing the candidate for %s: %w", q.ID(), err)
	}
	if b, c := int(r.McNemar.B), int(r.McNemar.C); b+c > 0 {
		r.McNemar.PValue = min(1, 2*stats.BinomialCDF(min(b, c), b+c, 0.5))
	}
	return r, nil
}
