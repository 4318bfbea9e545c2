package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// A NewOutcome is an outcome to be stored.
type NewOutcome struct {
	Address
	ID             string // of the outcomes that share one, the first is kept; it may be empty
	Label          wire.Label
	Source         string
	ObservedAt     time.Time
	KeyID, BatchID uuid.UUID
}

// AddOutcomes stores outcomes, whether or not their decisions have arrived.
func (s *Store) AddOutcomes(ctx context.Context, project uuid.UUID, outcomes []NewOutcome) error {
	unnamed := "r" + rand.Text()
	rows := make([][]any, len(outcomes))
	for i, o := range outcomes {
		key := "i" + o.ID
		if o.ID == "" {
			key = fmt.Sprint(unnamed, i)
		}
		rows[i] = []any{project, key, o.DecisionID, o.Ref, o.QuestionID, o.QuestionName, o.Label.JSON(), o.Source, o.ObservedAt, o.KeyID, o.BatchID}
	}
	const insert = `INSERT INTO outcome_rows (project_id, outcome_key, decision_id, external_ref, question_id, question_name,
		label_json, source, observed_at, key_id, batch_id)`
	if err := s.insertRows(ctx, insert, rows...); err != nil {
		return fmt.Errorf("storing outcomes: %w", err)
	}
	return nil
}

// TakenOutcomeIDs returns those of some outcome ids that a stored outcome has, each with its batch or the zero id.
func (s *Store) TakenOutcomeIDs(ctx context.Context, project uuid.UUID, ids []string) (map[string]uuid.UUID, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = "i" + id
	}
	var key string
	var batch uuid.UUID
	taken := map[string]uuid.UUID{}
	err := s.eachRow(ctx, `
		SELECT outcome_key, argMin(batch_id, received_at) FROM outcome_rows WHERE project_id = @project AND outcome_key IN keys GROUP BY outcome_key`,
		params{"project": project, "keys": list[string](keys)}, []any{&key, &batch}, func() error {
			taken[key[1:]] = batch
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("looking for repeated outcomes: %w", err)
	}
	return taken, nil
}
