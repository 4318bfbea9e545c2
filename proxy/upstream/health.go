package upstream

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
)

const (
	// maxFailures in a row set a replica aside.
	maxFailures = 3
	// A replica is probed after probeWait, which doubles until a call succeeds.
	probeWait, maxProbeWait = time.Second, 30 * time.Second
	probeTimeout            = 5 * time.Second
)

// health is how a replica's last calls went.
type health struct {
	failures atomic.Int32              // in a row
	outage   atomic.Pointer[time.Time] // when it was set aside; nil while it is not
	wait     atomic.Int64              // the last one before a probe
}

func (h *health) down() bool { return h.outage.Load() != nil }

// note takes the outcome of a call, and sets the replica aside if that is due.
func (c *Client) note(r *replica, call *Call, err error) {
	_, unreached := errors.AsType[*dialError](err)
	timedOut := errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
	switch {
	case budget.OverLimit(err), errors.Is(err, errNoTime), errors.Is(err, context.Canceled):
		return
	case err == nil && call.Reply.StatusCode() < http.StatusInternalServerError:
		if r.failures.Load() > 0 {
			r.failures.Store(0)
			r.wait.Store(0)
			r.outage.Store(nil)
		}
		return
	case timedOut && call.Hurried:
		r.failures.Add(1)
	case unreached, timedOut:
		r.failures.Store(maxFailures)
	default: // A caller that gave up counts too: it may never wait long enough for a timeout.
		r.failures.Add(1)
	}
	outage := new(time.Now())
	if r.failures.Load() >= maxFailures && r.outage.CompareAndSwap(nil, outage) {
		c.Report(r.addr, errSetAside)
		c.probes.Go(func() { r.awaitRecovery(c.open, outage) })
	}
}

// awaitRecovery brings the replica back once it passes a probe. Its failures
// still count, so the next one sets it aside again, and for longer.
func (r *replica) awaitRecovery(ctx context.Context, outage *time.Time) {
	for {
		wait := min(max(2*time.Duration(r.wait.Load()), probeWait), maxProbeWait)
		r.wait.Store(int64(wait))
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if r.outage.Load() != outage || r.probe(ctx) {
			r.outage.CompareAndSwap(outage, nil)
			return
		}
	}
}

// probe asks for the list of models, which costs nothing. A refusal shows life as well as the list does.
func (r *replica) probe(ctx context.Context) bool {
	call := &Call{Target: []byte("/v1/models"), Deadline: time.Now().Add(probeTimeout), Watch: ctx.Err, Reply: new(fasthttp.ResponseHeader)}
	call.Begin(http.MethodGet)
	err := r.do(call, replicaDialTime)
	return err == nil && (call.Reply.StatusCode() < http.StatusInternalServerError || call.Reply.StatusCode() == http.StatusNotImplemented)
}
