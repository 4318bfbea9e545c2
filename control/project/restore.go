package project

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/sink/db"
)

// RestoreKind is the kind of the documents that tell a running gateway to forget what it has read.
const RestoreKind = "restore"

// NoteRestore stores such a document.
func NoteRestore(ctx context.Context, d *db.DB) error {
	return d.Write(ctx, db.Document{Key: db.Key{Kind: RestoreKind, ID: uuid.NewString()}}, map[string]string{"schema": "restore/1"})
}

// Keep gives a restored database the keys of a live project, and the project if it lacks it.
// A key that either has revoked is revoked, and raw states are stored only if both say so.
func Keep(ctx context.Context, restored *db.DB, live Project) error {
	_, err := db.Update(ctx, restored, documentKey(live.Name), func(p *Project, exists bool) error {
		if !exists {
			*p = live
		}
		if p.ID != live.ID {
			return nil
		}
		keys := slices.Clone(live.Keys)
		for _, old := range p.Keys {
			if i := slices.IndexFunc(keys, func(k StoredKey) bool { return k.ID == old.ID }); i >= 0 {
				keys[i].RevokedAt = cmp.Or(keys[i].RevokedAt, old.RevokedAt)
			} else if len(live.Keys) < maxKeys { // or it may have been revoked, and then forgotten
				keys = append(keys, old)
			}
		}
		p.Keys = keys
		now, err := live.Settings.Over(Settings{})
		if err == nil && !now.Privacy.StoreRawState {
			p.Settings, err = p.Settings.Patch("", []byte(`{"privacy":{"store_raw_state":false}}`), maxSettingsBytes)
		}
		return err
	})
	return err
}

// RecordRestore notes that a project went back to a backup.
func (l *AuditLog) RecordRestore(ctx context.Context, project uuid.UUID, madeAt time.Time) error {
	return l.Record(ctx, change.Change{Actor: change.Actor{Project: project}, Action: "database.restore", Target: madeAt.UTC().Format(time.RFC3339)})
}
