package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/tombstone"
)

// namings are the columns of an outcome and of a decision that must be equal, in one pair at
// least, for a reference to name that decision. A deletion takes a condition and no join,
// so it cannot build on matches, and a test holds the two equal. It never asks whether a
// label fits, since one that does not may yet, when a family's options come to vary.
var namings = []struct{ outcome, decision string }{
	{"question_id", "question_id"},
	{"question_id", "family_id"},
	{"question_name", "question_name"},
}

// PurgeUnlabeled removes the decisions before a time that were not audited and
// that no outcome names. A shadow stays as long as its primary does.
func (s *Store) PurgeUnlabeled(ctx context.Context, project uuid.UUID, before time.Time) error {
	const primary = "if(empty(shadow_of), decision_id, shadow_of)"
	p := tombstone.Purger{DB: s.db, Project: project}
	conditions := []string{
		"ts < " + db.Instant(before),
		"NOT audit",
		primary + " GLOBAL NOT IN (SELECT decision_id" + p.From("action_rows", "audit = 1") + ")",
		primary + " GLOBAL NOT IN (SELECT decision_id" + p.From("outcome_rows", "external_ref = ''") + ")",
	}
	for _, by := range namings {
		named := "SELECT external_ref, " + by.outcome + p.From("outcome_rows", "external_ref != '' AND "+by.outcome+" != ''")
		conditions = append(conditions, "(external_ref, "+by.decision+") GLOBAL NOT IN ("+named+")")
	}
	return p.Decisions(ctx, strings.Join(conditions, " AND "))
}

// PurgeHeld removes the outcomes and action reports that were received before a time and name no decision.
func (s *Store) PurgeHeld(ctx context.Context, project uuid.UUID, before time.Time) error {
	p := &tombstone.Purger{DB: s.db, Project: project}
	old := "received_at < " + db.Instant(before)
	return errors.Join(
		purgeHeldByID(ctx, p, "outcome_rows", "external_ref = '' AND "+old),
		purgeHeldByRef(ctx, p, "external_ref != '' AND "+old),
		purgeHeldByID(ctx, p, "action_rows", old),
	)
}

func purgeHeldByID(ctx context.Context, p *tombstone.Purger, table, condition string) error {
	return p.Slices(ctx, table, "received_at", condition, func(slice string) error {
		waiting := "decision_id GLOBAL IN (SELECT decision_id" + p.From(table, slice) + ")"
		return p.Rows(ctx, table, slice+" AND decision_id NOT IN (SELECT decision_id"+p.From("decision_rows", waiting)+")")
	})
}

func purgeHeldByRef(ctx context.Context, p *tombstone.Purger, condition string) error {
	return p.Slices(ctx, "outcome_rows", "received_at", condition, func(slice string) error {
		waiting := "external_ref GLOBAL IN (SELECT external_ref" + p.From("outcome_rows", slice) + ")"
		held := []string{slice}
		for _, by := range namings {
			asked := "SELECT external_ref, " + by.decision + p.From("decision_refs", by.decision+" != '' AND "+waiting)
			held = append(held, "(external_ref, "+by.outcome+") NOT IN ("+asked+")")
		}
		return p.Rows(ctx, "outcome_rows", strings.Join(held, " AND "))
	})
}
