package directory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
)

const (
	pollInterval  = 2 * time.Second
	retryInterval = 500 * time.Millisecond
	pollTimeout   = 3 * time.Second

	// Unknown keys, however many, cost the database one read in catchUpGap.
	catchUpGap     = 50 * time.Millisecond
	catchUpTimeout = time.Second

	usageInterval = 5 * time.Minute
)

// What is known of the database.
const (
	untried = iota
	up
	down
)

var errDown = errors.New("the database does not answer")

// Run follows the database until ctx ends.
func (d *Directory) Run(ctx context.Context) {
	for {
		wait := pollInterval
		if err := d.poll(ctx); err == nil {
			d.reportUsage(ctx)
		} else if wait = retryInterval; ctx.Err() == nil && d.database.Swap(down) != down {
			d.config.Log.Warn("cannot follow the database; serving the last good keys and policies", zap.Error(err))
		}
		if !job.Sleep(ctx, wait) {
			return
		}
	}
}

func (d *Directory) poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	return d.Sync(ctx)
}

// Sync brings the snapshot up to date with all that was stored before the call.
func (d *Directory) Sync(ctx context.Context) error { return d.sync(ctx, 0) }

func (d *Directory) catchUp() error {
	if d.database.Load() == down {
		return errDown
	}
	ctx, cancel := context.WithTimeout(context.Background(), catchUpTimeout)
	defer cancel()
	return d.sync(ctx, catchUpGap)
}

// sync lets gap pass between two reads. Callers that wait together share one.
func (d *Directory) sync(ctx context.Context, gap time.Duration) error {
	calledAt := time.Now()
	if err := d.syncing.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("waiting for the database: %w", err)
	}
	defer d.syncing.Release(1)
	if d.readAt.After(calledAt) {
		return nil
	}
	time.Sleep(gap - time.Since(d.triedAt))
	d.triedAt = time.Now()
	if err := d.readLocked(ctx); err != nil {
		// What comes back may be a restored backup, whose versions mean nothing here.
		d.known = nil
		return fmt.Errorf("reading keys and policies: %w", err)
	}
	d.readAt = d.triedAt
	clear(d.fetched)
	d.syncedAt.Store(new(d.readAt))
	if d.database.Swap(up) == down {
		d.config.Log.Info("following the database")
	}
	d.saveLocked()
	return nil
}

func (d *Directory) readLocked(ctx context.Context) error {
	changed, err := d.config.DB.Changed(ctx, d.known, append([]string{project.RestoreKind}, followed...)...)
	if err != nil || len(changed) == 0 && d.known != nil {
		return err
	}
	// After a restore, documents may have gone, and a version may stand for another body.
	isRestore := func(doc db.Document) bool { return doc.Kind == project.RestoreKind }
	restored := slices.ContainsFunc(changed, isRestore)
	if restored && d.known != nil {
		d.known = nil
		return d.readLocked(ctx)
	}
	kept := d.current.Load().projects
	if d.known == nil {
		kept, d.known = nil, map[db.Key]uint64{}
	}
	for _, doc := range changed {
		d.known[doc.Key] = doc.Version
	}
	return d.apply(kept, slices.DeleteFunc(changed, isRestore), restored, func(key db.Key) (doc db.Document, err error) {
		doc, ok := d.fetched[key]
		if ok {
			return doc, nil
		}
		doc, err = d.config.DB.Get(ctx, key)
		if err == nil {
			d.fetched[key] = doc
		}
		return doc, err
	})
}

// apply publishes a snapshot of the kept projects with some documents changed.
// With anew, it fetches again even those that never change.
func (d *Directory) apply(kept map[uuid.UUID]*projectState, changed []db.Document, anew bool, fetch fetcher) error {
	dirty := map[uuid.UUID]documents{}
	for _, doc := range changed {
		id, err := owner(doc)
		if err != nil {
			return err
		}
		if dirty[id] == nil {
			dirty[id] = documents{}
			if t := kept[id]; t != nil {
				maps.Copy(dirty[id], t.sources)
			}
		}
		dirty[id][doc.Key] = doc
	}
	current := d.current.Load()
	projects := map[uuid.UUID]*projectState{}
	maps.Copy(projects, kept)
	for id, docs := range dirty {
		held := docs
		if t := current.projects[id]; t != nil && !anew {
			held = t.sources
		}
		t, err := d.build(id, current.generation+1, docs, func(key db.Key) (db.Document, error) {
			if doc, ok := held[key]; ok {
				return doc, nil
			}
			return fetch(key)
		})
		if err != nil {
			return fmt.Errorf("project %s: %w", id, err)
		}
		projects[id] = t
	}
	d.current.Store(current.next(projects))
	for id, t := range current.projects {
		if projects[id] != t {
			d.bundles.forget(t)
		}
	}
	return nil
}

// owner returns the project that a document is about.
func owner(doc db.Document) (uuid.UUID, error) {
	if doc.Kind != project.Kind {
		return doc.Project, nil
	}
	var p project.Project
	err := doc.Decode(&p)
	return p.ID, err
}

// saveLocked does not fail a sync: a full disk must not hold up a revocation.
func (d *Directory) saveLocked() {
	s := d.current.Load()
	if s.generation == d.saved {
		return
	}
	err := s.save(d.config.Path)
	if disk.NoSpace(err) { // An older snapshot would bring revoked keys back.
		defer d.config.Ballast.Borrow()()
		err = s.save(d.config.Path)
	}
	if err != nil {
		d.config.Log.Error("cannot save the snapshot", zap.String("path", d.config.Path), zap.Error(err))
		return
	}
	d.saved = s.generation
}

// reportUsage stores which keys are in use, at most once in usageInterval for each.
func (d *Directory) reportUsage(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	due := map[*projectState][]*Grant{}
	for _, g := range d.current.Load().keys {
		if g.usage.used.Load() && time.Since(g.usage.reported) >= usageInterval {
			due[g.state] = append(due[g.state], g)
		}
	}
	for t, grants := range due {
		ids := make([]uuid.UUID, len(grants))
		for i, g := range grants {
			ids[i] = g.Actor.KeyID
		}
		if err := t.stored.MarkUsed(ctx, d.config.DB, ids); err != nil {
			d.config.Log.Debug("cannot store when keys were last used; will try again", zap.Error(err))
			return
		}
		for _, g := range grants {
			g.usage.used.Store(false)
			g.usage.reported = time.Now()
		}
	}
}
