package job

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
)

const (
	defaultLease = 20 * time.Second
	// storeTimeout bounds a read or a change of a lease.
	storeTimeout = 5 * time.Second
)

var (
	errTaken = errors.New("the work is not free")
	errLost  = errors.New("the lease was lost")
)

// A lease keeps others from some work until a time. With no holder, the work is waiting.
type lease struct {
	Holder uuid.UUID `json:"holder"` // new for each attempt
	Until  time.Time `json:"until"`
}

func (l lease) free() bool { return !time.Now().Before(l.Until) }

func (r *Runner) term() time.Duration { return cmp.Or(r.Lease, defaultLease) }

// hold runs limited work, and keeps extending a lease that ends at until. It cancels
// the work with errLost once renew says so, or a quarter of a term before the
// lease would run out.
func (r *Runner) hold(ctx context.Context, kind string, until time.Time, renew func(context.Context, time.Time) error, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	step := r.term() / 4
	expiry := time.AfterFunc(time.Until(until)-step, func() { cancel(errLost) })
	defer expiry.Stop()

	var renewer sync.WaitGroup
	defer renewer.Wait()
	defer cancel(nil)
	renewer.Go(func() {
		for wait := step; Sleep(ctx, wait); {
			next := time.Now().Add(r.term())
			switch err := renew(ctx, next); {
			case err == nil:
				expiry.Reset(time.Until(next) - step)
				wait = step
			case errors.Is(err, errLost):
				cancel(errLost)
			default:
				wait = step / 4
			}
		}
	})
	return r.limited(ctx, kind, work)
}

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// lastWord returns a context for storing how work ended, even during a stop.
func lastWord(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
}
