package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink/db"
)

const (
	scheduleKind = "periodic_task"
	// retryTerms is how many leases a periodic task waits after a failure, at most.
	retryTerms = 15
)

type periodic struct {
	name     string
	interval time.Duration
	wanted   func(context.Context) (bool, error) // nil for always
	run      func(context.Context) error
}

// A schedule is the stored state of a periodic task. Between runs, its lease lasts until the next.
type schedule struct {
	Schema      string    `json:"schema"`
	Lease       lease     `json:"lease"`
	SucceededAt time.Time `json:"succeeded_at,omitzero"`
}

// Every has f run about once an interval, on one gateway at a time. A restart
// does not make it due. It is called before Run.
func (r *Runner) Every(name string, interval time.Duration, f func(context.Context) error) {
	r.Whenever(name, interval, nil, f)
}

// Whenever is Every for a frequent task that mostly has nothing to do. Each
// gateway asks wanted first, since a run costs the database two writes.
func (r *Runner) Whenever(name string, interval time.Duration, wanted func(context.Context) (bool, error), f func(context.Context) error) {
	r.periodic = append(r.periodic, periodic{name, interval, wanted, f})
}

// Repeat is Run for one of the periodic tasks alone. It panics if there is none of that name.
func (r *Runner) Repeat(ctx context.Context, name string) {
	i := slices.IndexFunc(r.periodic, func(p periodic) bool { return p.name == name })
	if i < 0 {
		panic("no periodic task is named " + name)
	}
	r.repeat(ctx, r.periodic[i])
}

func (r *Runner) repeat(ctx context.Context, p periodic) {
	// An abandoned run leaves the next ones to other gateways until it has returned.
	var running atomic.Bool
	run := p.run
	p.run = func(ctx context.Context) error {
		running.Store(true)
		defer running.Store(false)
		return run(ctx)
	}
	for {
		for running.Load() {
			if !Sleep(ctx, r.term()/4) {
				return
			}
		}
		next, err := r.runIfDue(ctx, p)
		if err != nil && !errors.Is(err, errTaken) {
			r.Log.Debug("cannot schedule a periodic task; will try again", zap.String("task", p.name), zap.Error(err))
			next = time.Now().Add(r.term() / 4)
		}
		if !Sleep(ctx, min(time.Until(next), p.interval)) {
			return
		}
	}
}

// runIfDue runs p if it is due, and returns when to look again.
func (r *Runner) runIfDue(ctx context.Context, p periodic) (next time.Time, err error) {
	key, holder := db.Key{Kind: scheduleKind, ID: p.name}, uuid.New()
	claiming, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if p.wanted != nil {
		next = time.Now().Add(p.interval)
		// If it cannot tell in time, the task itself has longer.
		asking, cancel := context.WithTimeout(claiming, storeTimeout/2)
		defer cancel()
		if wanted, err := p.wanted(asking); err == nil && !wanted {
			return next, nil
		}
	}
	var started time.Time
	_, err = db.Update(claiming, r.DB, key, func(t *schedule, _ bool) error {
		next = t.Lease.Until
		if !t.Lease.free() {
			return errTaken
		}
		started = time.Now()
		t.Schema, t.Lease = scheduleKind+"/1", lease{holder, started.Add(r.term())}
		return nil
	})
	if err != nil {
		return next, err
	}

	until := started.Add(r.term())
	extend := func(ctx context.Context, to, succeeded time.Time) error {
		until = to
		_, err := db.Update(ctx, r.DB, key, func(t *schedule, _ bool) error {
			if t.Lease.Holder != holder {
				return errLost
			}
			t.Lease.Until, t.SucceededAt = to, cmp.Or(succeeded, t.SucceededAt)
			return nil
		})
		return err
	}
	renew := func(ctx context.Context, to time.Time) error { return extend(ctx, to, time.Time{}) }
	var succeeded time.Time
	switch err := r.hold(ctx, p.name, until, renew, p.run); {
	case err == nil:
		next, succeeded = started.Add(p.interval), time.Now().UTC()
	case ctx.Err() != nil:
		next = started
	default:
		r.Log.Warn("a periodic task failed", zap.String("task", p.name), zap.Error(err))
		next = time.Now().Add(min(p.interval, retryTerms*r.term()))
	}
	if next.Equal(until) {
		return next, nil
	}
	ending, cancel := lastWord(ctx)
	defer cancel()
	return next, extend(ending, next, succeeded)
}
