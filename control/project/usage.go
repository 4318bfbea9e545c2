package project

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/sink/db"
)

// usage is apart from the project, which every gateway reloads when it changes.
type usage struct {
	Schema   string               `json:"schema"`
	LastUsed map[string]time.Time `json:"last_used"` // by key id
}

func usageKey(project uuid.UUID) db.Key { return db.Key{Kind: "key_usage", Project: project} }

// MarkUsed records that some of the project's keys are in use now.
func (p *Project) MarkUsed(ctx context.Context, d *db.DB, keys []uuid.UUID) error {
	_, err := db.Update(ctx, d, usageKey(p.ID), func(u *usage, exists bool) error {
		if !exists {
			*u = usage{Schema: "key_usage/1", LastUsed: map[string]time.Time{}}
		}
		if len(u.LastUsed) > maxKeys {
			maps.DeleteFunc(u.LastUsed, func(id string, _ time.Time) bool {
				return !slices.ContainsFunc(p.Keys, func(k StoredKey) bool { return k.ID.String() == id })
			})
		}
		for _, id := range keys {
			u.LastUsed[id.String()] = change.Now()
		}
		return nil
	})
	return err
}
