package trimset

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// A worker is the goroutine that polls for policies and sends what is queued.
type worker struct {
	gateway  *gateway
	policies *policies
	interval time.Duration
	log      *slog.Logger
	warnOnce *onceLogger

	cancel  context.CancelFunc
	wake    chan struct{}
	stopped chan struct{}

	mu          sync.Mutex    // guards all below
	progress    chan struct{} // closed and replaced after each poll or batch
	outbox      outbox
	held        heldItems
	sending     int       // the number of the first item on its way, or 0
	urgent      int       // the number of the last item that need not wait for others
	sendAt      time.Time // when the items that are queued become urgent; zero if all are
	retryAt     time.Time
	askedToWait time.Time
	failures    int // in a row
	settled     int // batches that the gateway has taken or refused
	reported    int // of the dropped items, to the gateway
	flushed     int // of the dropped items, by the result of a flush
}

func startWorker(g *gateway, p *policies, opts *Options) *worker {
	ctx, cancel := context.WithCancel(context.Background())
	w := &worker{
		gateway: g, policies: p, interval: opts.FlushInterval, log: opts.Logger, warnOnce: newOnceLogger(opts.Logger),
		cancel: cancel, wake: make(chan struct{}, 1), stopped: make(chan struct{}), progress: make(chan struct{}),
		outbox: outbox{capacity: opts.BufferSize, batchSize: opts.BatchSize, queues: map[kind][]item{}},
		held:   heldItems{capacity: opts.BufferSize, wait: opts.FlushInterval},
	}
	go w.run(ctx)
	return w
}

func (w *worker) add(it item) {
	it.seal(w.policies.held.Load())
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

// hold keeps a record back for up to the flush interval, in case its verdict comes.
func (w *worker) hold(it item) *heldItem {
	w.mu.Lock()
	defer w.mu.Unlock()
	held := w.held.add(it)
	if len(w.held.queue) == 1 {
		w.nudge()
	}
	w.releaseLocked(w.outbox.capacity == 0)
	return held
}

// replace queues an item with the state of one that is held, in its place. It
// reports false if that has left.
func (w *worker) replace(held *heldItem, it item) bool {
	w.mu.Lock()
	old := w.held.take(held)
	w.mu.Unlock()
	if old == nil {
		return false
	}
	it.state = old.state
	w.add(it)
	return true
}

func (w *worker) releaseLocked(all bool) {
	for _, it := range w.held.release(all) {
		it.seal(w.policies.held.Load())
		w.outbox.add(*it)
		w.urgent = w.outbox.added // It has done its waiting.
		w.nudge()
	}
}

func (w *worker) lose(count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outbox.dropped += count
}

func (w *worker) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *worker) isPastLocked(number int) bool {
	oldest := w.outbox.oldest()
	return (oldest == nil || oldest.number > number) && (w.sending == 0 || w.sending > number)
}

func (w *worker) run(ctx context.Context) {
	defer close(w.stopped)
	for ctx.Err() == nil {
		toSend, toRelease := w.untilSend()
		toPoll := time.Until(w.policies.due)
		if wait := min(toSend, toPoll); wait > 0 {
			select {
			case <-time.After(min(wait, toRelease)):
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

// untilSend is above 0 while nothing is queued. It releases the held records
// that are due, and also returns the time until the next.
func (w *worker) untilSend() (toSend, toRelease time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.releaseLocked(false)
	now := time.Now()
	if !w.sendAt.IsZero() && !now.Before(w.sendAt) {
		w.urgent, w.sendAt = w.outbox.added, time.Time{}
	}
	switch {
	case w.outbox.isReady() || !w.isPastLocked(w.urgent):
		return w.retryAt.Sub(now), w.held.untilDue()
	case w.sendAt.IsZero():
		return time.Hour, w.held.untilDue()
	}
	return w.sendAt.Sub(now), w.held.untilDue()
}
