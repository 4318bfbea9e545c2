package trimset

import (
	"context"
	"errors"
	"time"
)

// patience is how long closing waits for the gateway to take another batch.
const patience = 2 * time.Second

var errClosed = errors.New("trimset: the client is closed")

// hurryLocked cuts short every wait that the gateway did not ask for, and
// returns the number of the last item.
func (w *worker) hurryLocked() int {
	w.releaseLocked(true)
	w.urgent, w.retryAt = w.outbox.added, w.askedToWait
	w.nudge()
	return w.urgent
}

func (w *worker) flush(ctx context.Context) error {
	w.mu.Lock()
	last, known := w.hurryLocked(), w.flushed
	w.mu.Unlock()
	err := w.wait(ctx, func() bool { return w.outbox.capacity > 0 && w.isPastLocked(last) })

	w.mu.Lock()
	defer w.mu.Unlock()
	w.flushed = w.outbox.dropped
	if w.flushed > known {
		return errors.Join(err, ErrDropped)
	}
	return err
}

// drain flushes for as long as the gateway takes batches.
func (w *worker) drain() {
	w.mu.Lock()
	last, seen := w.hurryLocked(), w.settled
	w.mu.Unlock()
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	stalled := time.AfterFunc(patience, giveUp)
	defer stalled.Stop()
	_ = w.wait(ctx, func() bool { // What is left is counted by stop.
		if w.settled > seen {
			seen = w.settled
			stalled.Reset(patience)
		}
		return w.isPastLocked(last)
	})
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
	w.releaseLocked(true)
	lost, w.outbox.capacity = w.outbox.count, 0
	w.outbox.trim()
	return lost
}

func (w *worker) dropped() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outbox.dropped
}
