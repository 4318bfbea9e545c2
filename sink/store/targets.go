package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// TargetsByID returns the decisions that have some ids, with only ID, QuestionID and TS set.
func (s *Store) TargetsByID(ctx context.Context, project uuid.UUID, ids []uuid.UUID) (targets []Target, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = s.db.Select(withIDs(ctx, ids), &targets, "SELECT DISTINCT decision_id, question_id, ts FROM decision_rows WHERE "+hasID+" SETTINGS use_skip_indexes = 0",
		params{"project": project}.args()...)
	if err != nil {
		return nil, fmt.Errorf("finding decisions by id: %w", err)
	}
	return targets, nil
}

// TargetsByRef returns the primary decisions that have some references, up to n for each reference and question's name.
func (s *Store) TargetsByRef(ctx context.Context, project uuid.UUID, refs []string, n int) (targets []Target, err error) {
	if len(refs) == 0 {
		return nil, nil
	}
	err = s.db.Select(db.WithList(ctx, "refs", refs), &targets, `
		SELECT DISTINCT external_ref, decision_id, question_id, family_id, question_name, ts FROM decision_refs
		WHERE project_id = ? AND external_ref IN refs AND NOT shadow
		LIMIT ? BY external_ref, question_name SETTINGS optimize_distinct_in_order = 0`, project, n)
	if err != nil {
		return nil, fmt.Errorf("finding decisions by reference: %w", err)
	}
	return targets, nil
}

// Primaries returns the decisions with some ids that are not shadows.
func (s *Store) Primaries(ctx context.Context, project uuid.UUID, ids []uuid.UUID) (targets []Target, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = s.db.Select(withIDs(ctx, ids), &targets, `
		SELECT decision_id, external_ref, question_id, family_id, question_name
		FROM decision_rows FINAL WHERE empty(shadow_of) AND `+hasID, params{"project": project}.args()...)
	if err != nil {
		return nil, fmt.Errorf("reading the primaries of shadow decisions: %w", err)
	}
	return targets, nil
}

// CountHeld looks at the newest n outcomes that were received in [from, to).
// It returns how many of them name no stored decision, and how many it looked at.
func (s *Store) CountHeld(ctx context.Context, project uuid.UUID, from, to time.Time, n int) (held, checked int, err error) {
	var addresses []Address
	err = s.db.Select(ctx, &addresses, `
		SELECT decision_id, external_ref, question_id, question_name FROM outcome_rows FINAL
		WHERE project_id = ? AND received_at >= ? AND received_at < ? ORDER BY received_at DESC LIMIT ?`, project, from, to, n)
	if err != nil || len(addresses) == 0 {
		return 0, 0, err
	}
	var ids []uuid.UUID
	var refs []string
	for _, a := range addresses {
		if a.Ref == "" {
			ids = append(ids, a.DecisionID)
		} else {
			refs = append(refs, a.Ref)
		}
	}
	byID, err := s.TargetsByID(ctx, project, ids)
	if err != nil {
		return 0, 0, err
	}
	var byRef []Target
	err = s.db.Select(db.WithList(ctx, "refs", refs), &byRef, `
		SELECT DISTINCT external_ref, question_id, family_id, question_name FROM decision_refs
		WHERE project_id = ? AND external_ref IN refs AND NOT shadow`, project)
	if err != nil {
		return 0, 0, err
	}
	arrived := map[Address][]Target{} // by an id or a reference alone
	for _, t := range slices.Concat(byID, byRef) {
		at := Address{DecisionID: t.ID, Ref: t.Ref}
		arrived[at] = append(arrived[at], t)
	}
	for _, a := range addresses {
		if !slices.ContainsFunc(arrived[Address{DecisionID: a.DecisionID, Ref: a.Ref}], a.Names) {
			held++
		}
	}
	return held, len(addresses), nil
}
