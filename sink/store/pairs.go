package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// Pairs sums up the calls that a primary model and a candidate both answered. A figure
// is nil when there is nothing to work it out from, and a delta is candidate less primary.
type Pairs struct {
	PrimaryModel       *string  `ch:"primary_model"`
	CandidateModel     *string  `ch:"candidate_model"`
	N                  uint64   `ch:"n"`
	Labeled            uint64   `ch:"labeled"`
	Agreement          *float64 `ch:"agreement"`
	FlipRate           *float64 `ch:"flip_rate"`
	OnlyPrimaryRight   uint64   `ch:"only_primary_right"`
	OnlyCandidateRight uint64   `ch:"only_candidate_right"`
	PrimaryAccuracy    *float64 `ch:"primary_accuracy"`
	CandidateAccuracy  *float64 `ch:"candidate_accuracy"`
	PrimaryLogLoss     *float64 `ch:"primary_log_loss"`
	CandidateLogLoss   *float64 `ch:"candidate_log_loss"`
	LatencyP50Delta    *float64 `ch:"latency_delta"`
	CostPer1000Delta   *float64 `ch:"cost_delta"`
}

// A Pairing says whose answers to a question or a family in [From, To) are compared.
// A refusal pairs with nothing, and no model with itself.
type Pairing struct {
	Question           *wire.Question
	Primary, Candidate string // "" for any
	From, To           time.Time
	N                  uint64 // bounds the pairs
}

func (of Pairing) params(project uuid.UUID) params {
	return params{
		"project": project, "question": of.Question.ID(), "primary": of.Primary, "candidate": of.Candidate,
		"none": uuid.Nil, "from": micros(of.From), "to": microsOr(&of.To, 0), "n": of.N,
	}
}

// ShadowPairs sums up the two models that shadow traffic paired last, going back for up to N shadow answers.
func (s *Store) ShadowPairs(ctx context.Context, project uuid.UUID, of Pairing) (p Pairs, err error) {
	in := of.params(project)
	var answers uint64
	var oldest time.Time
	err = s.db.QueryRow(ctx, `
		SELECT count(), min(ts) FROM (SELECT ts FROM decision_rows WHERE `+pairedRows+` AND shadow_of != toUUID(@none) AND stage != 1
			AND (@candidate = '' OR model_served = @candidate) ORDER BY ts DESC LIMIT @n)`,
		in.args()...).Scan(&answers, &oldest)
	if err != nil {
		return p, fmt.Errorf("finding the candidate's answers to %s: %w", of.Question.ID(), err)
	}
	if answers == 0 {
		return p, nil
	}
	if answers == of.N {
		in["from"] = micros(oldest)
	}
	if err := s.db.QueryRow(ctx, shadowPairsQuery, in.args()...).ScanStruct(&p); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return p, fmt.Errorf("comparing the candidate for %s: %w", of.Question.ID(), err)
	}
	return p, nil
}

const (
	pairedRows = `project_id = @project AND (question_id = @question OR family_id = @question)
		AND ts >= fromUnixTimestamp64Micro(@from) AND ts < fromUnixTimestamp64Micro(@to)`

	pairedAnswers = `
		SELECT s.project_id AS project_id, s.ts AS ts, s.decision_id AS decision_id, s.question_id AS question_id, p.type AS type,
			p.primary_id AS primary_decision_id, p.external_ref AS primary_external_ref, p.question_id AS primary_question_id,
			p.family_id AS primary_family_id, p.question_name AS primary_question_name,
			toString(p.model_served) AS primary_model, toString(s.model_served) AS candidate_model,
			p.top_json AS primary_top, s.top_json AS candidate_top, p.probabilities AS primary_answer, s.probabilities AS candidate_answer,
			p.latency_ms AS primary_latency, s.latency_ms AS candidate_latency, s.cost_usd - p.cost_usd AS extra_cost,
			nullIf(p.verdict, '') != nullIf(s.verdict, '') AS flipped
		FROM (
			SELECT *, if(empty(shadow_of), decision_id, shadow_of) AS primary_id FROM decision_rows FINAL
			WHERE ` + pairedRows + ` AND ` + askedFirst + ` AND notEmpty(probabilities)) AS p
		INNER JOIN (SELECT * FROM decision_rows FINAL WHERE ` + pairedRows + ` AND notEmpty(shadow_of) AND stage != 1 AND notEmpty(probabilities)) AS s
			ON p.primary_id = s.shadow_of
		WHERE p.model_served != s.model_served AND (@primary = '' OR p.model_served = @primary) AND (@candidate = '' OR s.model_served = @candidate)`
)

var shadowPairsQuery = summarizePairs(labelJoin{Decisions: pairedAnswers, OfPrimary: true, HoldDecisions: true}.String())

// summarizePairs returns the query of Pairs, given one with a row for each. A label that was not on the list had no probability.
func summarizePairs(pairs string) string {
	return `
		WITH label_json != '' AS known, primary_top = label_json AS primary_right, candidate_top = label_json AS candidate_right,
			answer -> -log(greatest(1e-6, multiIf(
				type = 'noul', if(label_json = 'true', answer[1], 1 - answer[1]),
				label_class < 0, 0, answer[label_class + 1] / arraySum(answer)))) AS loss
		SELECT primary_model, candidate_model, count() AS n, countIf(known) AS labeled,
			avg(primary_top = candidate_top) AS agreement, avgOrNull(flipped) AS flip_rate,
			countIf(known AND primary_right AND NOT candidate_right) AS only_primary_right,
			countIf(known AND candidate_right AND NOT primary_right) AS only_candidate_right,
			avgOrNullIf(primary_right, known) AS primary_accuracy, avgOrNullIf(candidate_right, known) AS candidate_accuracy,
			avgOrNullIf(loss(primary_answer), known) AS primary_log_loss, avgOrNullIf(loss(candidate_answer), known) AS candidate_log_loss,
			medianExactOrNullIf(candidate_latency, NOT isNaN(candidate_latency)) - medianExactOrNullIf(primary_latency, NOT isNaN(primary_latency)) AS latency_delta,
			1000 * avgOrNullIf(extra_cost, NOT isNaN(extra_cost)) AS cost_delta
		FROM (` + pairs + `)
		GROUP BY primary_model, candidate_model
		ORDER BY max(ts) DESC, n DESC
		LIMIT 1
		SETTINGS do_not_merge_across_partitions_select_final = 1, ` + labelSettings
}
