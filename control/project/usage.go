package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-json"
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

func (s *Service) lastUsed(ctx context.Context, project uuid.UUID) (map[string]time.Time, error) {
	var u usage
	doc, err := s.DB.Get(ctx, usageKey(project))
	if err == nil {
		err = json.Unmarshal(doc.Body, &u)
	}
	if err != nil && !errors.Is(err, db.ErrNotFound) {
		return nil, fmt.Errorf("reading when keys were last used: %w", err)
	}
	return u.LastUsed, nil
}
