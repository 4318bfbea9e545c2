package project

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/sink/db"
)

// An AuditLog says who changed what in a project, and who read a raw state.
// An entry is durable once recorded, and never changes.
type AuditLog struct{ DB *db.DB }

// An AuditEntry is one thing that a key did.
type AuditEntry struct {
	ID     string          `json:"id"`
	KeyID  uuid.UUID       `json:"key_id"`
	Action string          `json:"action"`
	Target string          `json:"target"`
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
	At     time.Time       `json:"at"`
}

// Record adds an entry.
func (l *AuditLog) Record(ctx context.Context, c change.Change) error {
	if err := l.insert(ctx, c); err != nil {
		return fmt.Errorf("adding %s to the audit log: %w", c.Action, err)
	}
	return nil
}

func (l *AuditLog) insert(ctx context.Context, c change.Change) error {
	before, errBefore := json.Marshal(c.Before)
	after, errAfter := json.Marshal(c.After)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	batch, err := l.DB.PrepareBatch(ctx, "INSERT INTO audit_entries (project_id, at, id, key_id, action, target, before, after)")
	if err != nil {
		return err
	}
	defer batch.Close()
	if err := batch.Append(c.Actor.Project, change.Now(), uuid.NewString(), c.Actor.KeyID, c.Action, c.Target, before, after); err != nil {
		return err
	}
	return batch.Send()
}

// List returns a page of the entries from one time up to, but not at, another.
// A nil time is no bound.
func (l *AuditLog) List(ctx context.Context, project uuid.UUID, from, to *time.Time, r page.Request) (page.List[AuditEntry], error) {
	first, end := int64(math.MinInt64), int64(math.MaxInt64)
	afterMicros, afterID := end, ""
	if from != nil {
		first = from.UnixMicro()
	}
	if to != nil {
		end = to.UnixMicro()
	}
	if r.After != nil {
		afterMicros, afterID = r.After.Time.UnixMicro(), r.After.ID
	}
	var rows []struct {
		ID     string    `ch:"id"`
		KeyID  uuid.UUID `ch:"key_id"`
		Action string    `ch:"action"`
		Target string    `ch:"target"`
		Before string    `ch:"before"`
		After  string    `ch:"after"`
		At     time.Time `ch:"at"`
	}
	err := l.DB.Select(ctx, &rows, `
		WITH toUnixTimestamp64Micro(at) AS micros
		SELECT id, key_id, action, target, before, after, at FROM audit_entries
		WHERE project_id = ? AND micros >= ? AND micros < ? AND (micros, id) < (?, ?)
		ORDER BY at DESC, id DESC LIMIT ?`,
		project, first, end, afterMicros, afterID, r.Limit+1)
	if err != nil {
		return page.List[AuditEntry]{}, fmt.Errorf("reading the audit log: %w", err)
	}
	entries := make([]AuditEntry, len(rows))
	for i, e := range rows {
		entries[i] = AuditEntry{e.ID, e.KeyID, e.Action, e.Target, json.RawMessage(e.Before), json.RawMessage(e.After), e.At}
	}
	return page.Of(entries, r, func(e AuditEntry) page.Position { return page.Position{Time: e.At, ID: e.ID} }), nil
}
