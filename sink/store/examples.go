package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// ExampleOutcomePrefix starts the outcome_id of every label that came with an example.
const ExampleOutcomePrefix = "eval1-"

// ServedModelKind is that of the documents which hold the model_served that an evaluation last got for a model_requested.
const ServedModelKind = "served_model"

// evaluatedAs is ServedAs for a model that only evaluations have asked, since their rows keep no requested model.
func (s *Store) evaluatedAs(ctx context.Context, g Group) (served string, err error) {
	err = s.db.QueryRow(ctx, `
		SELECT argMax(JSONExtractString(body, 'model_served') AS served, written_at) FROM documents
		WHERE kind = @kind AND project_id = @project AND JSONExtractString(body, 'model_requested') = @model
			AND served GLOBAL IN (SELECT model_served FROM question_sightings WHERE project_id = @project AND (question_id = @question OR family_id = @question))`,
		params{"kind": ServedModelKind, "project": g.Project, "question": g.Question.ID(), "model": g.Model}.args()...).Scan(&served)
	if err != nil {
		return "", fmt.Errorf("finding the evaluations of %q: %w", g.Model, err)
	}
	return served, nil
}

// ImportsByID returns those among ids that are imported answers of a group. It reads nothing from before the first of those.
func (s *Store) ImportsByID(ctx context.Context, g Group, ids []uuid.UUID) ([]*Decision, error) {
	const ofGroup = `project_id = @project AND question_id = @question AND model_requested = 'import' AND model_served = @model`
	found, _, err := s.readDecisions(db.WithList(ctx, "ids", ids), `
		SELECT true, `+decisionRow+` FROM decision_rows PREWHERE `+ofGroup+`
		WHERE decision_id IN ids AND ts >= (SELECT ifNull(minOrNull(first_seen), now64(6)) FROM question_sightings WHERE `+ofGroup+`)
		ORDER BY ts LIMIT 1 BY decision_id`,
		params{"project": g.Project, "question": g.Question.ID(), "model": g.Model})
	return found, err
}

// BatchOfOtherIDs returns a batch with an imported answer to a question that has a state hash, and an id that does not end in some hex digits. It is zero if there is none.
func (s *Store) BatchOfOtherIDs(ctx context.Context, project uuid.UUID, question, ending string) (batch uuid.UUID, err error) {
	const ofQuestion = `project_id = @project AND question_id = @question AND model_requested = 'import'`
	err = s.db.QueryRow(ctx, `
		SELECT any(request_id) FROM decision_rows PREWHERE `+ofQuestion+`
		WHERE state_hash != '' AND NOT endsWith(toString(decision_id), @ending)
			AND ts >= (SELECT ifNull(minOrNull(first_seen), now64(6)) FROM question_sightings WHERE `+ofQuestion+`)`,
		params{"project": project, "question": question, "ending": ending}.args()...).Scan(&batch)
	if err != nil {
		return uuid.Nil, fmt.Errorf("looking for earlier evaluations: %w", err)
	}
	return batch, nil
}

// ExampleLabels returns, as JSON, the last label that an example gave each of some decisions.
func (s *Store) ExampleLabels(ctx context.Context, project uuid.UUID, ids []uuid.UUID) (labels map[uuid.UUID]string, err error) {
	err = s.db.QueryRow(db.WithList(ctx, "ids", ids), `
		SELECT mapFromArrays(groupArray(decision_id), groupArray(label)) FROM (
			SELECT decision_id, toString(argMax(label_json, outcome_key)) AS label FROM outcome_rows
			WHERE project_id = ? AND startsWith(outcome_key, ?) AND decision_id IN ids GROUP BY decision_id)`,
		project, "i"+ExampleOutcomePrefix).Scan(&labels)
	if err != nil {
		return nil, fmt.Errorf("reading the labels of examples: %w", err)
	}
	return labels, nil
}

// A SampledDecision is one that an AnswerQuery selected.
type SampledDecision struct {
	ID    uuid.UUID // or that of its primary, if a cascade made it a shadow
	TS    time.Time
	Class int // as in an AnswerLabel
}

// SampledDecisions returns the decisions behind the answers that a query selects, the oldest first.
func (s *Store) SampledDecisions(ctx context.Context, q AnswerQuery) (found []SampledDecision, err error) {
	if q.Shares != nil && len(q.Shares) == 0 {
		return nil, nil
	}
	p, err := s.bind(ctx, q)
	if err != nil {
		return nil, err
	}
	var d SampledDecision
	var class int16
	err = s.eachRow(ctx, `
		SELECT * FROM (
			WITH `+classOrDefault+` AS class
			SELECT primary_id, ts, toInt16(class) FROM (`+labelJoin{Decisions: q.drawn(), ByPrimaryID: true, ByIDHash: true, NoDefaultRule: true}.String()+`)
			WHERE class != -1 OR NOT @only_labeled ORDER BY id_hash LIMIT @limit)
		ORDER BY ts, primary_id`+answerSettings, p, []any{&d.ID, &d.TS, &class}, func() error {
		d.Class = int(class)
		found = append(found, d)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the sample of %s: %w", q.Question.ID(), err)
	}
	return found, nil
}
