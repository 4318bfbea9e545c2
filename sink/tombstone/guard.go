package tombstone

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
)

// Lag is how old the tombstones may be with which an insert starts. It is longer
// than the pause between a spool's batches, so the look that ends one starts the next.
const Lag = time.Second

// A Guard keeps deleted rows out of inserts. It is safe for concurrent use.
type Guard struct {
	db     *db.DB
	secret string
	seen   atomic.Pointer[sighting]
}

type sighting struct {
	set *Set
	at  time.Time
}

// NewGuard does not touch the database.
func NewGuard(d *db.DB, secret string) *Guard {
	g := &Guard{db: d, secret: secret}
	g.seen.Store(&sighting{set: new(Set)})
	return g
}

// Current returns the tombstones as they were at most Lag ago.
func (g *Guard) Current(ctx context.Context) (*Set, error) {
	if seen := g.seen.Load(); time.Since(seen.at) < Lag {
		return seen.set, nil
	}
	return g.refresh(ctx)
}

// refresh returns the same Set as before, for one query, unless it is outdated.
func (g *Guard) refresh(ctx context.Context) (*Set, error) {
	set, now := g.seen.Load().set, time.Now()
	stamp, err := g.db.Stamp(ctx, Kind)
	if err != nil {
		return nil, err
	}
	if stamp != set.stamp {
		docs, err := g.db.All(ctx, Kind)
		if err != nil {
			return nil, err
		}
		if set, err = g.newSet(stamp, docs); err != nil {
			return nil, err
		}
	}
	g.seen.Store(&sighting{set, now})
	return set, nil
}

// CheckSecret returns ErrSecret if there are tombstones for references or sessions, and
// none of them was made with the Guard's secret.
func (g *Guard) CheckSecret(ctx context.Context) error {
	set, err := g.Current(ctx)
	if err != nil {
		return err
	}
	for _, p := range set.projects {
		for _, t := range p.byHash {
			if g.recognises(t) {
				return nil
			}
			err = ErrSecret
		}
	}
	return err
}

// A Pass is one guarded insert. It remembers what it let through, and borrows
// the references and sessions until End. It is for one goroutine.
type Pass struct {
	guard   *Guard
	set     *Set
	passed  []item
	stopped map[*Tombstone]bool
}

// Begin starts an insert, which must ask the Pass about each of its rows.
func (g *Guard) Begin(ctx context.Context) (*Pass, error) {
	set, err := g.Current(ctx)
	return &Pass{guard: g, set: set, stopped: map[*Tombstone]bool{}}, err
}

// Covers reports whether a call must be left out.
func (p *Pass) Covers(c *row.Call) bool { return p.covers(itemOf(c)) }

// Wiped is that of the Set in force.
func (p *Pass) Wiped(project uuid.UUID, ts time.Time) bool { return p.set.Wiped(project, ts) }

func (p *Pass) covers(it item) bool {
	t := p.set.find(it)
	if t == nil {
		p.passed = append(p.passed, it)
	} else {
		p.stopped[t] = true
	}
	return t != nil
}

// End deletes what the insert stored in spite of a tombstone that came meanwhile.
// If the rows are a repeat, an earlier try may have stored those that were left
// out this time, so they are looked for too. After an error End may be called again.
//
// A deletion stores its tombstone and then looks for rows. An insert stores its
// rows and then looks for tombstones. So one of them always sees the other.
func (p *Pass) End(ctx context.Context, repeat bool) error {
	now, err := p.guard.refresh(ctx)
	if err != nil {
		return err
	}
	due := map[*Tombstone]bool{}
	if repeat {
		due = p.stopped
	}
	if now != p.set {
		for _, it := range p.passed {
			if t := now.find(it); t != nil {
				due[t] = true
			}
		}
	}
	for t := range due {
		if _, err := p.guard.Sweep(ctx, *t); err != nil {
			return err
		}
	}
	return nil
}

// A Filter says which of one project's rows must be left out of an insert.
type Filter interface {
	Covers(c *row.Call) bool
	// CoversUndated is Covers for a call that has only the time of its import. Any deletion of its reference or session covers it.
	CoversUndated(c *row.Call) bool
	// CoversOutcome is Covers but for the deletions of a range or a session.
	CoversOutcome(o Outcome) bool
}

type filter struct {
	pass    *Pass
	project uuid.UUID
}

func (f filter) Covers(c *row.Call) bool { return f.pass.Covers(c) }

func (f filter) CoversUndated(c *row.Call) bool {
	it := itemOf(c)
	it.known = time.Time{}
	return f.pass.covers(it)
}

func (f filter) CoversOutcome(o Outcome) bool { return f.pass.covers(o.item(f.project)) }

// Insert runs insert once, between Begin and End. It must ask gone about each
// row, from one goroutine.
func (g *Guard) Insert(ctx context.Context, project uuid.UUID, insert func(gone Filter) error) error {
	pass, err := g.Begin(ctx)
	if err != nil {
		return err
	}
	if err := insert(filter{pass, project}); err != nil {
		return err
	}
	return pass.End(ctx, false)
}
