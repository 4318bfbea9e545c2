package project

import (
	"context"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

// An AuditLog says who changed what in a project, and who read a raw state.
// An entry is durable once recorded, and never changes.
type AuditLog struct{ DB *db.DB }

// An AuditEntry is one thing that a key did.
type AuditEntry = store.AuditEntry

// An AuditFilter picks entries.
type AuditFilter = store.AuditFilter

// Record adds an entry.
func (l *AuditLog) Record(ctx context.Context, c change.Change) error {
	before, errBefore := json.Marshal(c.Before)
	after, errAfter := json.Marshal(c.After)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return fmt.Errorf("encoding %s for the audit log: %w", c.Action, err)
	}
	return store.New(l.DB).AddAuditEntry(ctx, c.Actor.Project, AuditEntry{
		ID: uuid.NewString(), KeyID: c.Actor.KeyID, Action: c.Action, Target: c.Target, Before: before, After: after, At: change.Now(),
	})
}

// List returns a page of the entries that a filter picks.
func (l *AuditLog) List(ctx context.Context, project uuid.UUID, f AuditFilter, r page.Request) (page.List[AuditEntry], error) {
	entries, err := store.New(l.DB).AuditEntries(ctx, project, f, (*store.Cursor)(r.After), store.Limit{Rows: r.Limit, Bytes: page.MaxBytes})
	position := func(e AuditEntry) page.Position { return page.Position{Time: e.At, ID: e.ID} }
	return page.Of(entries, r, position), err
}
