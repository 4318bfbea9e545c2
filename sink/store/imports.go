package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// ImportedOutcomePrefix starts the outcome_id of every label that was imported from a file.
const ImportedOutcomePrefix = "import1-"

// ImportModel is the model_requested of every decision that was imported from a file.
const ImportModel = "import"

// Imports selects the decisions that were imported from files.
type Imports struct {
	Project     uuid.UUID
	Question    string // the id of a question or a family
	ModelServed string
	From, To    *time.Time // nil for no bound; To is left out
}

// An ImportedDecision is what tells one row of a file from another.
type ImportedDecision struct {
	ID            uuid.UUID         `ch:"decision_id" json:"decision_id"`
	TS            time.Time         `ch:"ts" json:"ts"`
	QuestionID    string            `ch:"question_id" json:"question_id"`
	Probabilities []float64         `ch:"probabilities" json:"probabilities"`
	ExternalRef   string            `ch:"external_ref" json:"external_ref"`
	Session       string            `ch:"session" json:"session,omitempty"`
	TraceID       string            `ch:"trace_id" json:"trace_id,omitempty"`
	Tags          map[string]string `ch:"tags" json:"tags,omitempty"`
	Outcomes      []ImportedOutcome `ch:"-" json:"outcomes"` // that name it by id, in the order of their own

	// As it is read, BatchID is the request_id, which is a batch's only if the row was sent into one.
	BatchID   uuid.UUID `ch:"request_id" json:"batch_id"`
	BatchName string    `ch:"-" json:"batch_name"`
}

// An ImportedOutcome is a label that a file gave. Its id tells which.
type ImportedOutcome struct {
	DecisionID uuid.UUID `ch:"decision_id" json:"-"`
	ID         string    `ch:"id" json:"outcome_id"`
	ObservedAt time.Time `ch:"observed_at" json:"observed_at"`
}

// ImportedDecisions returns the oldest that come after a given one. The zero one is before all.
func (s *Store) ImportedDecisions(ctx context.Context, in Imports, after ImportedDecision, limit Limit) ([]ImportedDecision, error) {
	var found []ImportedDecision
	err := s.db.Select(ctx, &found, `
		SELECT * FROM (
			SELECT decision_id, request_id, ts, question_id, probabilities, external_ref, session, trace_id,
				CAST(mapFromArrays(tag_keys, tag_values), 'Map(String, String)') AS tags
			FROM decision_rows
			WHERE project_id = @project AND model_requested = 'import' AND format = 'direct'
				AND model_served = @model AND (question_id = @question OR family_id = @question)
				AND ts >= fromUnixTimestamp64Micro(toInt64(@from)) AND ts < fromUnixTimestamp64Micro(toInt64(@to))
				AND (toUnixTimestamp64Micro(ts), decision_id) > (@after_ts, toUUID(@after_id))
			ORDER BY ts, decision_id
			LIMIT 1 BY ts, decision_id
			LIMIT @n)
		QUALIFY sum(byteSize(probabilities, external_ref, session, tags)) OVER (ORDER BY ts, decision_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) < @max_bytes
		ORDER BY ts, decision_id`,
		params{
			"project": in.Project, "model": in.ModelServed, "question": in.Question,
			"from": max(microsOr(in.From, 0), after.TS.UnixMicro()), "to": microsOr(in.To, endOfTime),
			"after_ts": after.TS.UnixMicro(), "after_id": after.ID, "n": limit.Rows, "max_bytes": limit.Bytes,
		}.args()...)
	if err == nil && len(found) > 0 {
		err = s.attachImportedOutcomes(ctx, in.Project, found)
	}
	if err != nil {
		return nil, fmt.Errorf("read imported decisions: %w", err)
	}
	return found, nil
}

func (s *Store) attachImportedOutcomes(ctx context.Context, project uuid.UUID, decisions []ImportedDecision) error {
	ids := make([]uuid.UUID, len(decisions))
	for i, d := range decisions {
		ids[i] = d.ID
	}
	var outcomes []ImportedOutcome
	err := s.db.Select(db.WithList(ctx, "ids", ids), &outcomes, `
		SELECT decision_id, substring(outcome_key, 2) AS id, observed_at FROM outcome_rows
		WHERE project_id = ? AND startsWith(outcome_key, ?) AND decision_id IN ids
		ORDER BY id, received_at
		LIMIT 1 BY id
		SETTINGS use_skip_indexes = 0`, project, "i"+ImportedOutcomePrefix)
	byDecision := make(map[uuid.UUID][]ImportedOutcome, len(decisions))
	for _, o := range outcomes {
		byDecision[o.DecisionID] = append(byDecision[o.DecisionID], o)
	}
	for i, d := range decisions {
		decisions[i].Outcomes = append([]ImportedOutcome{}, byDecision[d.ID]...)
	}
	return err
}

// LatestOutcomeIDs returns the greatest outcome_id that starts with each of one
// or more prefixes, which have one length. It reads all ids from the least
// prefix to the greatest, so neighbours are cheap to ask for together.
func (s *Store) LatestOutcomeIDs(ctx context.Context, project uuid.UUID, prefixes []string) (ids []string, err error) {
	err = s.db.QueryRow(db.WithList(ctx, "prefixes", prefixes), `
		SELECT groupArray(substring(latest, 2)) FROM (
			SELECT max(outcome_key) AS latest FROM outcome_rows
			WHERE project_id = $1 AND outcome_key >= $2 AND outcome_key < $3 AND substring(outcome_key, 2, $4) IN prefixes
			GROUP BY substring(outcome_key, 2, $4))`,
		project, "i"+slices.Min(prefixes), "i"+slices.Max(prefixes)+"\xff", len(prefixes[0])).Scan(&ids)
	if err != nil {
		return nil, fmt.Errorf("find the latest outcomes: %w", err)
	}
	return ids, nil
}

// Undated is the observed_at of a label that came with its answer. Nothing says when that
// became known, and the time of the import would overrule every late label with a real date.
var Undated = time.Unix(0, 0)
