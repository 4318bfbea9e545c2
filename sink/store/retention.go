package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/tombstone"
)

// A deletion takes a condition, with no join and no parameters, and each shard runs it by itself.
// So these spell out how an outcome names a decision, and a test holds them equal to the join.
// They never ask whether a label fits, since one that does not may yet, when a family's options come to vary.
const (
	// The arguments are a time, and then the project's outcome_rows and action_rows.
	unlabeledDecisions = `ts < %[1]s AND NOT audit
		AND if(empty(shadow_of), decision_id, shadow_of) GLOBAL NOT IN (SELECT decision_id %[3]s AND audit = 1)
		AND if(empty(shadow_of), decision_id, shadow_of) GLOBAL NOT IN (SELECT decision_id %[2]s AND external_ref = '')
		AND (external_ref, question_id) GLOBAL NOT IN (SELECT external_ref, question_id %[2]s AND external_ref != '' AND question_id != '')
		AND (external_ref, family_id) GLOBAL NOT IN (SELECT external_ref, question_id %[2]s AND external_ref != '' AND question_id != '')
		AND (external_ref, question_name) GLOBAL NOT IN (SELECT external_ref, question_name %[2]s AND external_ref != '' AND question_name != '')`

	// The arguments are a slice of outcomes or reports, its rows, and the project's decision_rows.
	heldByID = `%[1]s AND decision_id NOT IN (SELECT decision_id %[3]s AND decision_id GLOBAL IN (SELECT decision_id %[2]s))`

	// The arguments are a slice of outcomes, its rows, and the project's decision_refs.
	heldByRef = `%[1]s
		AND (external_ref, question_id) NOT IN (
			SELECT external_ref, question_id %[3]s AND question_id != '' AND external_ref GLOBAL IN (SELECT external_ref %[2]s))
		AND (external_ref, question_id) NOT IN (
			SELECT external_ref, family_id %[3]s AND family_id != '' AND external_ref GLOBAL IN (SELECT external_ref %[2]s))
		AND (external_ref, question_name) NOT IN (
			SELECT external_ref, question_name %[3]s AND question_name != '' AND external_ref GLOBAL IN (SELECT external_ref %[2]s))`

	// The arguments are a time, the project's question_sightings, and the ids to keep.
	staleQuestions = `question_id IN (SELECT question_id %[2]s AND first_seen < %[1]s) AND question_id NOT IN ('%[3]s')`
)

func (s *Store) purger(project uuid.UUID) *tombstone.Purger {
	return &tombstone.Purger{DB: s.db, Project: project}
}

// PurgeRawStates removes the raw states before a time.
func (s *Store) PurgeRawStates(ctx context.Context, project uuid.UUID, before time.Time) error {
	return s.purger(project).Rows(ctx, "raw_states", "ts < "+db.Instant(before))
}

// PurgeFailedCalls removes the failed calls before a time.
func (s *Store) PurgeFailedCalls(ctx context.Context, project uuid.UUID, before time.Time) error {
	return s.purger(project).Rows(ctx, "failed_call_rows", "ts < "+db.Instant(before))
}

// PurgeDriftReports removes the drift reports before a time.
func (s *Store) PurgeDriftReports(ctx context.Context, project uuid.UUID, before time.Time) error {
	return s.purger(project).Rows(ctx, "drift_report_rows", "created_at < "+db.Instant(before))
}

// PurgeDecisions removes the decisions before a time, with the outcomes and reports that name no others.
func (s *Store) PurgeDecisions(ctx context.Context, project uuid.UUID, before time.Time) error {
	return s.purger(project).LabeledDecisions(ctx, "ts < "+db.Instant(before))
}

// PurgeUnlabeled removes the decisions before a time that were not audited and
// that no outcome names. A shadow stays as long as its primary does.
func (s *Store) PurgeUnlabeled(ctx context.Context, project uuid.UUID, before time.Time) error {
	p := s.purger(project)
	return p.Decisions(ctx, fmt.Sprintf(unlabeledDecisions, db.Instant(before), p.From("outcome_rows", "true"), p.From("action_rows", "true")))
}

// Expiring is how much a retention removes.
type Expiring struct{ Decisions, RawStates uint64 }

// CountExpiring counts what PurgeDecisions, PurgeUnlabeled and PurgeRawStates would remove, given the time for each.
func (s *Store) CountExpiring(ctx context.Context, project uuid.UUID, decisions, unlabeled, rawStates time.Time) (n Expiring, err error) {
	p := s.purger(project)
	expired := "ts < " + db.Instant(decisions)
	if unlabeled.After(decisions) {
		expired += " OR " + fmt.Sprintf(unlabeledDecisions, db.Instant(unlabeled), p.From("outcome_rows", "true"), p.From("action_rows", "true"))
	}
	err = errors.Join(
		s.db.QueryRow(ctx, "SELECT count() "+p.From("decision_rows", expired)).Scan(&n.Decisions),
		s.db.QueryRow(ctx, "SELECT count() "+p.From("raw_states", "ts < "+db.Instant(rawStates))).Scan(&n.RawStates),
	)
	if err != nil {
		return n, fmt.Errorf("counting what would expire: %w", err)
	}
	return n, nil
}

// PurgeHeld removes the outcomes and action reports that were received before a time and name no decision.
func (s *Store) PurgeHeld(ctx context.Context, project uuid.UUID, before time.Time) error {
	p := s.purger(project)
	purge := func(table, old, held, decisions string) error {
		return p.Slices(ctx, table, "received_at", old+db.Instant(before), func(slice string) error {
			return p.Rows(ctx, table, fmt.Sprintf(held, slice, p.From(table, slice), p.From(decisions, "true")))
		})
	}
	return errors.Join(
		purge("outcome_rows", "external_ref = '' AND received_at < ", heldByID, "decision_rows"),
		purge("outcome_rows", "external_ref != '' AND received_at < ", heldByRef, "decision_refs"),
		purge("action_rows", "received_at < ", heldByID, "decision_rows"),
	)
}

// PurgeQuestions removes the questions that were first seen before a time and have no
// decision left, unless a document of the given kind has the id of one.
func (s *Store) PurgeQuestions(ctx context.Context, project uuid.UUID, before time.Time, keptKind string) error {
	// Only the first shard has the documents, so the ids go into the condition.
	var kept []string
	if err := s.db.QueryRow(ctx, "SELECT groupArray(id) FROM documents WHERE kind = ? AND project_id = ?", keptKind, project).Scan(&kept); err != nil {
		return fmt.Errorf("listing the questions that were set up: %w", err)
	}
	p := s.purger(project)
	return p.Questions(ctx, fmt.Sprintf(staleQuestions, db.Instant(before), p.From("question_sightings", "true"), strings.Join(kept, "','")))
}
