package trimset

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/goccy/go-json"
)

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
		batch[i].seal(w.policies.held.Load())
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
	if r.refusesKey() && w.policies.held.Load().refusal == nil {
		w.policies.poll(ctx)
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
	var result struct {
		Errors           []struct{ Message string }
		UnknownQuestions []string `json:"unknown_questions"`
	}
	if !taken {
		lost, why = len(batch), r.problem()
	} else if json.Unmarshal(r.body, &result) == nil && len(result.Errors) > 0 {
		lost, why = len(result.Errors), fmt.Errorf("%.300s", result.Errors[0].Message)
	}
	for _, name := range result.UnknownQuestions {
		w.warnOnce.warn("trimset sent an outcome for a question that the project has never asked", "question", name)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures, w.settled, w.outbox.dropped = 0, w.settled+1, w.outbox.dropped+lost
	if taken && batch[0].kind == records {
		w.reported = dropped
	}
	return lost, why
}
