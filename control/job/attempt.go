package job

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/goccy/go-json"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/db"
)

// maxAttempts counts leases, and none can be taken during an outage, however long.
const maxAttempts = 5

var errExhausted = problem.Invalid.Errorf("the job was tried %d times without success; the gateways' logs say why", maxAttempts)

// A Task is one attempt at a job.
type Task struct {
	Actor    change.Actor
	ID       int64
	Params   json.RawMessage
	Progress json.RawMessage // what an earlier attempt saved, or nil

	db      *db.DB
	claimed entry
}

// Save stores a little JSON as the Progress of later attempts.
func (t *Task) Save(ctx context.Context, progress any) error {
	text, err := json.Marshal(progress)
	if err != nil {
		return fmt.Errorf("encoding a job's progress: %w", err)
	}
	return t.edit(ctx, func(e *entry) { e.Progress = text })
}

// edit changes the job's entry, or returns errLost if another attempt has it
// or it was cancelled.
func (t *Task) edit(ctx context.Context, do func(*entry)) error {
	_, err := db.Update(ctx, t.db, queueKey(t.Actor.Project), func(q *queue, _ bool) error {
		e := q.find(t.ID)
		if e == nil || e.Lease.Holder != t.claimed.Lease.Holder {
			return errLost
		}
		do(e)
		return nil
	})
	return err
}

// attempt does a leased job and stores what came of it. If that cannot be
// stored, the lease runs out and the job is done again.
func (r *Runner) attempt(ctx context.Context, t *Task) {
	log := r.Log.With(zap.String("kind", t.claimed.Kind), zap.Int64("job_id", t.ID), zap.Stringer("project_id", t.Actor.Project))
	var result json.RawMessage
	renew := func(ctx context.Context, until time.Time) error {
		return t.edit(ctx, func(e *entry) { e.Lease.Until = until })
	}
	err := r.hold(ctx, t.claimed.Kind, t.claimed.Lease.Until, renew, func(ctx context.Context) (err error) {
		result, err = r.do(ctx, t)
		return err
	})
	stopping := ctx.Err() != nil
	if errors.Is(err, errLost) {
		log.Info("an attempt at a job stopped, since the job was cancelled or its lease ran out")
	} else if err != nil && !stopping {
		log.Warn("an attempt at a job failed", zap.Int("attempt", t.claimed.Attempts), zap.Error(err))
	}

	ctx, cancel := lastWord(ctx)
	defer cancel()
	end := func(status Status, result *json.RawMessage, failure *string) error {
		_, err := r.finish(ctx, t.Actor.Project, t.claimed.ended(status, result, failure))
		return err
	}
	p, isProblem := errors.AsType[*problem.Error](err)
	switch {
	case err == nil:
		err = end(Succeeded, &result, nil)
	case errors.Is(err, errTimeLimit):
		why := fmt.Sprintf("the job passed its time limit of %v, and is not tried again", r.timeLimit(t.claimed.Kind))
		err = end(Failed, nil, new(r.cutShort(t.claimed.Kind, why)))
	case stopping:
		err = t.edit(ctx, func(e *entry) { e.Lease, e.Attempts = lease{}, e.Attempts-1 })
	case errors.Is(err, errPanic):
		err = end(Failed, nil, new("the job met a fault in trimset; the gateway's log has it"))
	case isProblem && p.Status != http.StatusServiceUnavailable:
		err = end(Failed, nil, &p.Detail)
	default:
		pause := r.term() / 16 << t.claimed.Attempts
		err = t.edit(ctx, func(e *entry) { e.Lease = lease{Until: time.Now().Add(pause)} })
	}
	if err != nil && !errors.Is(err, errLost) {
		log.Warn("cannot store how an attempt at a job ended", zap.Error(err))
	}
}

func (r *Runner) do(ctx context.Context, t *Task) (json.RawMessage, error) {
	// An attempt may have stored the end and died before it took the job off the queue.
	if doc, err := r.DB.Read(ctx, finishedKey(t.Actor.Project, t.ID), new(finished)); doc.Exists() || err != nil {
		return json.RawMessage("null"), err
	}
	if t.claimed.Attempts > maxAttempts {
		return nil, errExhausted
	}
	result, err := r.handlers[t.claimed.Kind](ctx, t)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

// HandlerOf makes a Handler of a function that takes the job's decoded parameters.
func HandlerOf[T any](run func(context.Context, *Task, T) (any, error)) Handler {
	return func(ctx context.Context, t *Task) (any, error) {
		var params T
		if err := json.Unmarshal(t.Params, &params); err != nil {
			return nil, fmt.Errorf("reading the parameters of job %d: %w", t.ID, err)
		}
		return run(ctx, t, params)
	}
}

// Once returns what find gave the first attempt that got so far. It is for
// counting what the job removes, of which a later attempt would find less.
func Once[T any](ctx context.Context, t *Task, find func() (T, error)) (found T, err error) {
	if t.Progress != nil {
		err = json.Unmarshal(t.Progress, &found)
		return found, err
	}
	if found, err = find(); err != nil {
		return found, err
	}
	return found, t.Save(ctx, found)
}
