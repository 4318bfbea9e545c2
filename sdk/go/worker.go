package trimset

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/goccy/go-json"
)

var errClosed = errors.New("trimset: the client is closed")

// A worker is the goroutine that polls for policies and sends what is queued.
type worker struct {
	gateway  *gateway
	policies *policies
	interval time.Duration
	log      *slog.Logger

	cancel  context.CancelFunc
	wake    chan struct{}
	stopped chan struct{}

	mu          sync.Mutex    // guards all below
	progress    chan struct{} // closed and replaced after each poll or batch
	outbox      outbox
	sending     int       // the number of the first item on its way, or 0
	urgent      int       // the number of the last item that need not wait for others
	sendAt      time.Time // when the items that are queued become urgent; zero if all are
	retryAt     time.Time
	askedToWait time.Time
	failures    int // in a row
	reported    int // of the dropped items, to the gateway
}

func startWorker(g *gateway, p *policies, opts *Options) *worker {
	ctx, cancel := context.WithCancel(context.Background())
	w := &worker{
		gateway: g, policies: p, interval: opts.FlushInterval, log: opts.Logger,
		cancel: cancel, wake: make(chan struct{}, 1), stopped: make(chan struct{}), progress: make(chan struct{}),
		outbox: outbox{capacity: opts.BufferSize, batchSize: opts.BatchSize, queues: map[kind][]item{}},
	}
	go w.run(ctx)
	return w
}

func (w *worker) add(it item) {
	w.mu.Lock()
	before := w.outbox.dropped
	w.outbox.add(it)
	firstDrop := before == w.reported && w.outbox.dropped > before
	if w.sendAt.IsZero() {
		w.sendAt = time.Now().Add(w.interval)
		w.nudge()
	} else if w.sending == 0 && w.failures == 0 && w.outbox.isReady() {
		w.nudge()
	}
	w.mu.Unlock()
	if firstDrop {
		w.log.Warn("trimset is dropping items, because its buffer is full or it is closed")
	}
}

func (w *worker) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// flush cuts short every wait that the gateway did not ask for.
func (w *worker) flush(ctx context.Context) error {
	w.mu.Lock()
	last := w.outbox.added
	w.urgent, w.retryAt = last, w.askedToWait
	w.mu.Unlock()
	w.nudge()
	return w.wait(ctx, func() bool { return w.outbox.capacity > 0 && w.isPastLocked(last) })
}

// wait calls done with the lock held.
func (w *worker) wait(ctx context.Context, done func() bool) error {
	for {
		w.mu.Lock()
		ok, progress := done(), w.progress
		w.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-progress:
		case <-w.stopped:
			return errClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stop drops what is queued, and says how much that was.
func (w *worker) stop() (lost int) {
	w.cancel()
	<-w.stopped
	w.mu.Lock()
	defer w.mu.Unlock()
	lost, w.outbox.capacity = w.outbox.count, 0
	w.outbox.trim()
	return lost
}

func (w *worker) dropped() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outbox.dropped
}

func (w *worker) isPastLocked(number int) bool {
	oldest := w.outbox.oldest()
	return (oldest == nil || oldest.number > number) && (w.sending == 0 || w.sending > number)
}

func (w *worker) run(ctx context.Context) {
	defer close(w.stopped)
	for ctx.Err() == nil {
		toSend, toPoll := w.untilSend(), time.Until(w.policies.due)
		if wait := min(toSend, toPoll); wait > 0 {
			select {
			case <-time.After(wait):
			case <-w.wake:
			case <-ctx.Done():
			}
			continue
		}
		// Records wait for the bundle's key to hash their states, so without one a poll goes first.
		if toPoll <= 0 || w.policies.held.Load().gate == nil {
			w.policies.poll(ctx)
			w.announce()
		}
		if toSend <= 0 {
			w.send(ctx)
			w.announce()
		}
	}
}

func (w *worker) announce() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.progress)
	w.sending, w.progress = 0, make(chan struct{})
}

// untilSend is above 0 while nothing is queued.
func (w *worker) untilSend() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if !w.sendAt.IsZero() && !now.Before(w.sendAt) {
		w.urgent, w.sendAt = w.outbox.added, time.Time{}
	}
	switch {
	case w.outbox.isReady() || !w.isPastLocked(w.urgent):
		return w.retryAt.Sub(now)
	case w.sendAt.IsZero():
		return time.Hour
	}
	return w.sendAt.Sub(now)
}

func (w *worker) send(ctx context.Context) {
	w.mu.Lock()
	if w.outbox.count == 0 { // One item above the bound on bytes empties it.
		w.mu.Unlock()
		return
	}
	batch, dropped := w.outbox.take(), w.outbox.dropped
	unreported := dropped - w.reported
	w.sending = batch[0].number
	w.mu.Unlock()

	for i := range batch {
		batch[i].hashState(w.policies.held.Load().hasher)
	}
	r := w.gateway.call(ctx, http.MethodPost, routes[batch[0].kind], requestBody(batch, unreported), "")

	// A logger is the application's code, so it runs without the lock.
	if r.worthRetrying() {
		if w.retry(batch, r) == 1 && ctx.Err() == nil {
			w.log.Warn("trimset could not send a batch, and will try again", "kind", batch[0].kind, "error", r.problem())
		}
	} else if lost, why := w.settle(batch, r, dropped); lost > 0 {
		w.log.Warn("trimset dropped items that the gateway refused", "kind", batch[0].kind, "count", lost, "error", why)
	}
}

func (w *worker) retry(batch []item, r reply) (failures int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outbox.putBack(batch)
	w.failures++
	w.urgent = max(w.urgent, batch[len(batch)-1].number)
	now := time.Now()
	w.askedToWait, w.retryAt = now.Add(r.retryAfter), now.Add(max(r.retryAfter, backoff(w.failures)))
	return w.failures
}

// settle counts what the gateway did not take from a batch that told it of the
// items dropped so far.
func (w *worker) settle(batch []item, r reply, dropped int) (lost int, why error) {
	taken := r.status == http.StatusOK || r.status == http.StatusMultiStatus
	var result struct{ Errors []struct{ Message string } }
	if !taken {
		lost, why = len(batch), r.problem()
	} else if json.Unmarshal(r.body, &result) == nil && len(result.Errors) > 0 {
		lost, why = len(result.Errors), fmt.Errorf("%.300s", result.Errors[0].Message)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures, w.outbox.dropped = 0, w.outbox.dropped+lost
	if taken && batch[0].kind == records {
		w.reported = dropped
	}
	return lost, why
}
