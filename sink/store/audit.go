package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
)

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

// AddAuditEntry adds to a project's audit log.
func (s *Store) AddAuditEntry(ctx context.Context, project uuid.UUID, e AuditEntry) error {
	err := s.insertRows(ctx, "INSERT INTO audit_entries (project_id, at, id, key_id, action, target, before, after)",
		[]any{project, e.At, e.ID, e.KeyID, e.Action, e.Target, []byte(e.Before), []byte(e.After)})
	if err != nil {
		return fmt.Errorf("adding %s to the audit log: %w", e.Action, err)
	}
	return nil
}

// A Cursor is a place in a list that is sorted by falling time and id.
type Cursor struct {
	Time time.Time
	ID   string
}

// orTop returns c, or for nil a place before all others.
func (c *Cursor) orTop() Cursor {
	if c == nil {
		return Cursor{Time: time.UnixMicro(endOfTime)}
	}
	return *c
}

// An AuditFilter picks entries. A zero member picks all.
type AuditFilter struct {
	From, To *time.Time // up to, but not at
	Key      *uuid.UUID
	Action   string // such as "policy.activate", or "policy" for all of those
	Target   string
}

// AuditEntries returns the entries that a filter picks after a cursor, which may be nil.
// It returns one entry beyond the limit, if there is one.
func (s *Store) AuditEntries(ctx context.Context, project uuid.UUID, f AuditFilter, after *Cursor, limit Limit) (entries []AuditEntry, err error) {
	var e AuditEntry
	var before, now string
	err = s.eachRow(ctx, `
		SELECT id, key_id, action, target, before, after, at FROM (
			SELECT * FROM audit_entries
			WHERE project_id = @project AND at >= fromUnixTimestamp64Micro(toInt64(@from)) AND at < fromUnixTimestamp64Micro(toInt64(@to))
				AND (@any_key OR key_id = @key) AND @action IN ('', action, splitByChar('.', action)[1]) AND @target IN ('', target)
				AND (toUnixTimestamp64Micro(at), id) < (@after_micros, @after_id)
			ORDER BY at DESC, id DESC LIMIT @n + 1)
		QUALIFY sum(length(before) + length(after)) OVER (ORDER BY at DESC, id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING) < @max_bytes
		ORDER BY at DESC, id DESC`,
		params{
			"project": project, "from": microsOr(f.From, 0), "to": microsOr(f.To, endOfTime),
			"any_key": f.Key == nil, "key": *cmp.Or(f.Key, &uuid.Nil), "action": f.Action, "target": f.Target,
			"after_micros": after.orTop().Time.UnixMicro(), "after_id": after.orTop().ID, "n": limit.Rows, "max_bytes": limit.Bytes,
		},
		[]any{&e.ID, &e.KeyID, &e.Action, &e.Target, &before, &now, &e.At}, func() error {
			e.Before, e.After = json.RawMessage(before), json.RawMessage(now)
			entries = append(entries, e)
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}
	return entries, nil
}
