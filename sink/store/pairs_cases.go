package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// maxModels is how many of a question's models are tried against each other when none is named.
const maxModels = 4

// CasePairs sums up two models' own answers to the same cases: those with one reference, or else with one state.
// Each model's last answer to a case counts, for the last N cases of the model with fewer answers.
// Models that are not named are the newest that have any pairs, and the newer of them is the candidate.
func (s *Store) CasePairs(ctx context.Context, project uuid.UUID, of Pairing) (p Pairs, err error) {
	in := of.params(project)
	var models []string
	err = s.db.QueryRow(ctx, `
		SELECT groupArray(model_served) FROM (
			SELECT model_served FROM question_sightings WHERE project_id = @project AND (question_id = @question OR family_id = @question)
			GROUP BY model_served ORDER BY model_served IN (@primary, @candidate) DESC, min(first_seen) DESC, model_served DESC
			LIMIT `+fmt.Sprint(maxModels)+`)`, in.args()...).Scan(&models)
	if err != nil {
		return p, fmt.Errorf("listing the models of %s: %w", of.Question.ID(), err)
	}
	for i, newer := range models {
		for _, older := range models[i+1:] {
			pair := []string{older, newer}
			if older == of.Candidate || newer == of.Primary {
				slices.Reverse(pair)
			}
			if of.Primary != "" && of.Primary != pair[0] || of.Candidate != "" && of.Candidate != pair[1] {
				continue
			}
			in["primary"], in["candidate"] = pair[0], pair[1]
			if err := s.db.QueryRow(ctx, casePairsQuery, in.args()...).ScanStruct(&p); !errors.Is(err, sql.ErrNoRows) {
				if err != nil {
					err = fmt.Errorf("comparing two models on %s: %w", of.Question.ID(), err)
				}
				return p, err
			}
		}
	}
	return Pairs{}, nil
}

const (
	caseRows = pairedRows + ` AND model_served IN (@primary, @candidate) AND empty(shadow_of) AND stage = 0 AND notEmpty(probabilities)
		AND (external_ref != '' OR state_hash != '')`

	// The last limit is for cases that are asked about under very many references or states.
	caseAnswers = `
		WITH cases AS (
			SELECT arrayJoin(arrayFilter(key -> key != '', [external_ref, state_hash])) FROM (
				SELECT external_ref, state_hash FROM decision_rows
				WHERE ` + caseRows + ` AND model_served = (
					SELECT argMin(CAST(model_served, 'String'), (answers, model_served)) FROM (
						SELECT model_served, count() AS answers FROM decision_rows WHERE ` + caseRows + ` GROUP BY model_served))
				ORDER BY ts DESC LIMIT @n))
		SELECT project_id, ts, decision_id, external_ref, question_id, family_id, question_name, type,
			model_served = @primary AS is_primary, state_hash, top_json, probabilities, latency_ms, cost_usd
		FROM decision_rows FINAL WHERE ` + caseRows + ` AND (external_ref IN cases OR state_hash IN cases)
		ORDER BY ts DESC, decision_id DESC LIMIT 1 BY is_primary, question_id, external_ref, state_hash LIMIT 4 * @n`
)

// In casePairsQuery a label of either answer is the case's. The two verdicts are of different policies, so none counts as flipped.
var casePairsQuery = summarizePairs(`
	SELECT @primary AS primary_model, @candidate AS candidate_model, CAST(NULL, 'Nullable(UInt8)') AS flipped,
		last_asked AS ts, kind AS type, truth.1 AS label_json, truth.2 AS label_class,
		p.1 AS primary_top, p.2 AS primary_answer, p.3 AS primary_latency,
		c.1 AS candidate_top, c.2 AS candidate_answer, c.3 AS candidate_latency, c.4 - p.4 AS extra_cost
	FROM (
		SELECT max(ts) AS last_asked, any(type) AS kind,
			argMax((label_json, label_class), (label_json != '', label_source != 'rule', label_observed_at, is_primary)) AS truth,
			argMaxIf((toString(top_json), probabilities, latency_ms, cost_usd), (ts, decision_id), is_primary) AS p,
			argMaxIf((toString(top_json), probabilities, latency_ms, cost_usd), (ts, decision_id), NOT is_primary) AS c
		FROM (
			SELECT *, external_ref != '' AND uniqExact(is_primary) OVER (PARTITION BY question_id, external_ref) = 2 AS by_ref
			FROM (` + labelJoin{Decisions: caseAnswers, HoldDecisions: true}.String() + `))
		WHERE by_ref OR state_hash != ''
		GROUP BY question_id, by_ref, if(by_ref, external_ref, state_hash)
		HAVING uniqExact(is_primary) = 2)`)
