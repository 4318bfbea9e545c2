package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
)

const (
	defaultTimeLimit = 6 * time.Hour
	// maxGrace is how long work has to return once its context has ended.
	maxGrace = 2 * time.Second
	// With this many abandoned goroutines, a gateway leaves the jobs to others.
	maxAbandoned = 16
)

var (
	errTimeLimit = errors.New("the time limit has passed")
	errPanic     = errors.New("panic")
)

// Options adjust a kind of job, or a periodic task.
type Options struct {
	// TimeLimit bounds one attempt or run, 6 hours if zero. A job that passes it
	// is not tried again.
	TimeLimit time.Duration
	// Leaves says what a job that is cut short leaves behind, and ends its error.
	Leaves string
}

// Configure sets the options for a kind of job, or for the periodic task of
// that name. It is called before any other use of the kind.
func (r *Runner) Configure(kind string, o Options) {
	if r.options == nil {
		r.options = map[string]Options{}
	}
	r.options[kind] = o
}

func (r *Runner) timeLimit(kind string) time.Duration {
	return cmp.Or(r.options[kind].TimeLimit, defaultTimeLimit)
}

// cutShort is the error of a job that began and will not be finished.
func (r *Runner) cutShort(kind, why string) string {
	return why + "; " + cmp.Or(r.options[kind].Leaves, "what it has already stored stays")
}

// limited runs work within its kind's time limit, and returns soon after that
// or the end of ctx, whatever work does. Nothing can stop a goroutine, so one
// that ignores its context is abandoned.
func (r *Runner) limited(ctx context.Context, kind string, work func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeLimit(kind), errTimeLimit)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				done <- fmt.Errorf("%w: %v", errPanic, p)
			}
		}()
		done <- work(ctx)
	}()

	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(min(maxGrace, r.term()/8)): // within what is left of a lease that is given up
			r.abandon(kind, done)
			return context.Cause(ctx)
		}
	}
	if err != nil && ctx.Err() != nil && !errors.Is(err, errPanic) {
		return context.Cause(ctx)
	}
	return err
}

// abandon counts work until it is done.
func (r *Runner) abandon(kind string, done <-chan error) {
	r.Log.Warn("some work did not stop when told to, and is left running; a restart of the gateway ends it",
		zap.String("kind", kind), zap.Int32("left_running", r.abandoned.Add(1)))
	go func() {
		<-done
		r.abandoned.Add(-1)
	}()
}
