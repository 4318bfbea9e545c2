package tombstone

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

const (
	sliceSeconds = 5 * 60
	maxSpans     = 2 * maxMinutes
)

// A Span is a stretch of time in Unix seconds, both ends included.
type Span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// recounts are what a project's rollups are owed by removals that have begun and not ended.
type recounts struct {
	Schema string             `json:"schema"`
	Owed   map[string]recount `json:"owed"` // by the name of the removal
}

type recount struct {
	Spans []Span    `json:"spans"`
	Mark  uuid.UUID `json:"mark"` // of the last to add to them
}

// Recounted runs remove, which deletes decisions within spans, and has their rollups counted afresh.
// Deleted rows no longer tell when they were, so the spans are stored first. If the work
// is cut short, the next removal of the same name takes them over.
func (p *Purger) Recounted(ctx context.Context, name string, spans []Span, remove func() error) error {
	key := db.Key{Kind: "recounts", Project: p.Project}
	var all recounts
	var err error
	if len(spans) == 0 {
		_, err = p.DB.Read(ctx, key, &all)
	} else {
		all, err = db.Update(ctx, p.DB, key, func(r *recounts, exists bool) error {
			if !exists {
				*r = recounts{Schema: "recounts/1", Owed: map[string]recount{}}
			}
			r.Owed[name] = recount{union(r.Owed[name].Spans, spans), uuid.New()}
			return nil
		})
	}
	if err != nil {
		return err
	}
	owed, found := all.Owed[name]
	if err := remove(); err != nil || !found {
		return err
	}
	if err := p.Recount(ctx, owed.Spans...); err != nil {
		return err
	}
	_, err = db.Update(ctx, p.DB, key, func(r *recounts, _ bool) error {
		if r.Owed[name].Mark == owed.Mark {
			delete(r.Owed, name)
		}
		return nil
	})
	return err
}

// union gives one span around them all if they are over maxSpans.
func union(some, more []Span) []Span {
	for _, s := range more {
		if !slices.Contains(some, s) {
			some = append(some, s)
		}
	}
	if len(some) <= maxSpans {
		return some
	}
	all := some[0]
	for _, s := range some {
		all = Span{min(all.From, s.From), max(all.To, s.To)}
	}
	return []Span{all}
}

// Recount marks the rollups' slices that touch any of one or more spans as having lost rows.
func (p *Purger) Recount(ctx context.Context, spans ...Span) error {
	touches := make([]string, len(spans))
	for i, s := range spans {
		touches[i] = fmt.Sprintf("toInt64(slice) > %d AND toInt64(slice) <= %d", s.From-sliceSeconds, s.To)
	}
	shards, err := p.DB.Shards(ctx)
	for _, shard := range shards {
		// A slice that is being built for the first time enters the second table before it leaves the first.
		for _, table := range []string{"rollup_marks", "rollup_slices"} {
			err = errors.Join(err, shard.Exec(ctx, "INSERT INTO rollup_marks (project_id, slice, deleted) SELECT project_id, slice, rand64() FROM "+table+
				" WHERE "+p.within(strings.Join(touches, " OR "))+" GROUP BY project_id, slice"))
		}
	}
	if err != nil {
		return fmt.Errorf("marking rollups as stale: %w", err)
	}
	return nil
}
