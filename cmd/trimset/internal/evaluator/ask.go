package evaluator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch/eval"
)

const (
	// A request begins with firstChunk examples, and later ones with twice what the last got through.
	firstChunk, maxChunk = 32, 250

	// maxAttempts is how often an example is tried after failures that may pass.
	maxAttempts = 5
	// A model is given up on after maxRefused examples in a row that it refuses, or maxRounds of waiting with no answer between.
	maxRefused, maxRounds = 5, 6

	firstBackoff = 250 * time.Millisecond
	// maxWait is the longest Retry-After that is waited out.
	maxWait = 10 * time.Minute
	// busyPause is the wait when another run is asking about the same examples.
	busyPause = 250 * time.Millisecond
	// grace is how long an interrupted run waits for the requests under way.
	grace = 5 * time.Second
)

var errAbandoned = errors.New("interrupted while calls were under way")

// An asker takes one model through the examples that it lacks. All but its requests run on one goroutine.
type asker struct {
	*run
	*trial
	batchID uuid.UUID

	queue    []int       // the places of the examples to send
	attempts map[int]int // that failed, by place
	chunk    int
	finished int

	proven          bool // the model has answered, so that more than one call may be risked at once
	refused, rounds int  // since the last answer
	resume          time.Time
}

// An exchange is a request that has ended.
type exchange struct {
	places []int
	reply  eval.Reply
	err    error
}

// askModel fails only if the gateway does or ctx ends. What the model does wrong is in the trial.
func (r *run) askModel(ctx context.Context, t *trial, batchID uuid.UUID) error {
	a := &asker{run: r, trial: t, batchID: batchID, attempts: map[int]int{}, chunk: firstChunk, finished: t.done()}
	for _, repeats := range []bool{false, true} { // which copy the answers of the others
		first := 0 // the place of the last example that is no repeat
		for i, e := range r.examples {
			if e.Repeat == 0 {
				first = i
			}
			if !t.results[i].Done && repeats == (e.Repeat > 0) && (!repeats || t.results[first].Done) {
				a.queue = append(a.queue, i)
			}
		}
		if err := a.drain(ctx); err != nil || t.stopped != "" {
			return err
		}
	}
	return nil
}

func (a *asker) drain(ctx context.Context) (failure error) {
	// Requests outlive ctx by a moment, so that the batch can be closed on all that was paid for.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()

	ended, interrupted, underWay := make(chan exchange), ctx.Done(), 0
	for {
		more := failure == nil && a.stopped == "" && len(a.queue) > 0
		var resumed <-chan time.Time
		switch wait := time.Until(a.resume); {
		case !more && underWay == 0 && sending.Err() != nil:
			return errAbandoned
		case !more && underWay == 0:
			return failure
		case more && wait > 0:
			resumed = time.After(wait)
		case more && (underWay == 0 || a.proven && underWay < a.Concurrency):
			places := a.next(a.Concurrency - underWay)
			underWay++
			go func() {
				reply, err := a.send(sending, a.trial, a.batchID, places)
				ended <- exchange{places, reply, err}
			}()
			continue
		}
		a.show()
		select {
		case x := <-ended:
			underWay--
			failure = cmp.Or(failure, a.note(x))
		case <-interrupted:
			failure, interrupted = cmp.Or(failure, errors.New("interrupted")), nil
		case <-resumed:
		}
	}
}

// next takes the examples for a request, and leaves some for the others that could begin.
func (a *asker) next(idle int) []int {
	n := 1
	if a.proven {
		n = a.fitting(a.queue, min(a.chunk, (len(a.queue)+idle-1)/idle))
	}
	places := a.queue[:n:n]
	a.queue = a.queue[n:]
	return places
}

func (a *asker) note(x exchange) error {
	if x.err != nil {
		return x.err
	}
	var through, failed int
	for i, result := range x.reply.Results {
		place := x.places[i]
		a.results[place] = result
		if result.Paid {
			a.paid++
			a.refused, a.rounds = 0, 0
		}
		switch {
		case result.Done:
			through++
		case result.Failure == nil:
			a.queue = append(a.queue, place)
		default:
			failed++
			a.noteFailure(place, result.Failure, x.reply.WaitMS > 0)
		}
	}
	a.finished += through
	a.proven = a.proven || through > 0
	a.chunk = min(max(2*through, firstChunk), maxChunk)

	switch wait := time.Duration(x.reply.WaitMS) * time.Millisecond; {
	case wait > maxWait:
		a.stopped = fmt.Sprintf("it asks to be left alone for %v", wait.Round(time.Second))
	case wait > 0:
		a.pause(wait)
	case through+failed == 0:
		a.pause(busyPause)
	}
	return nil
}

// noteFailure tries an example again, or gives up on it or on the model. told is whether the model said how long to wait.
func (a *asker) noteFailure(place int, f *eval.Failure, told bool) {
	switch status := f.Status; {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired:
		a.stopped = f.Detail
	case status == 0, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		if status != http.StatusTooManyRequests { // which is no fault of the example's
			a.attempts[place]++
		}
		if a.attempts[place] < maxAttempts {
			a.queue = append(a.queue, place)
		}
		a.backOff(f, told)
	default:
		a.refused++
		if a.refused >= maxRefused {
			a.stopped = f.Detail
		}
	}
}

// backOff waits twice as long each round. The calls that fail during a wait were sent before it, and are of its round.
func (a *asker) backOff(f *eval.Failure, told bool) {
	if time.Now().Before(a.resume) {
		return
	}
	wait, most := firstBackoff<<a.rounds, maxRounds
	if f.Status == http.StatusTooManyRequests {
		most += 3 // A limit is often by the minute.
	}
	a.rounds++
	if a.rounds == most {
		a.stopped = f.Detail
	}
	if !told {
		a.pause(wait)
	}
}

func (a *asker) pause(wait time.Duration) {
	if until := time.Now().Add(wait); until.After(a.resume) {
		a.resume = until
	}
}

func (a *asker) show() {
	line := fmt.Sprintf("Asking %s: %d of %d examples", a.trial, a.finished, len(a.examples))
	if wait := time.Until(a.resume); wait > time.Second {
		line += fmt.Sprintf(", and waiting until %s", a.resume.Format(time.TimeOnly))
	}
	a.progress(line)
}
