package upstream

import (
	"context"
	"time"
)

// tryUnlessCancelled is try for a call that has a Context. Once it has returned, nothing uses the call.
func (r *replica) tryUnlessCancelled(call *Call, now time.Time, dialTime time.Duration) error {
	ctx := call.Context
	c, err := r.acquireUnlessCancelled(ctx, min(dialTime, replicaDialTime))
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { c.Close() })
	reusable, err := c.exchange(call, now)
	open := stop()
	c.release(reusable && open)
	if err != nil && !open {
		return context.Cause(ctx)
	}
	return err
}

// acquireUnlessCancelled does not wait for a dial that is no longer wanted.
// fasthttp cannot stop one, so it goes on, and its connection is kept for another call.
func (r *replica) acquireUnlessCancelled(ctx context.Context, dialTime time.Duration) (*conn, error) {
	type result struct {
		conn *conn
		err  error
	}
	acquired := make(chan result)
	r.dials.Go(func() {
		c, err := r.acquire(dialTime)
		select {
		case acquired <- result{c, err}:
		case <-ctx.Done():
			if err == nil {
				c.used = true // It may go stale while it waits, like any other.
				c.release(true)
			}
		}
	})
	select {
	case got := <-acquired:
		return got.conn, got.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
