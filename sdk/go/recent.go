package trimset

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

const (
	maxRecentDefinitionBytes = 32 << 20
	// After this long, equal probabilities are taken for a coincidence.
	recentFor = time.Minute
)

// A logged answer came from an instrumented function.
type logged struct {
	name, model string
	question    *wire.Question
	answer      wire.Answer
	tags        map[string]string
	record      wire.Record
	held        *heldItem
	at          time.Time
}

// recentAnswers are the logged answers that have no verdict yet, among which
// Gate finds the record of its own.
type recentAnswers struct {
	capacity int
	used     atomic.Bool // spares a program that instruments nothing the lock

	mu      sync.Mutex
	ungated []*logged // oldest first
	bytes   int
}

func (r *recentAnswers) add(l *logged) {
	r.used.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ungated, r.bytes = append(r.ungated, l), r.bytes+len(l.question.Definition())
	r.trimLocked()
}

func (r *recentAnswers) trimLocked() {
	for len(r.ungated) > 0 {
		oldest := r.ungated[0]
		if len(r.ungated) <= r.capacity && r.bytes <= maxRecentDefinitionBytes && time.Since(oldest.at) < recentFor {
			return
		}
		r.bytes -= len(oldest.question.Definition())
		r.ungated[0], r.ungated = nil, r.ungated[1:]
	}
}

// claim removes the newest answer that a call may be about, if there is one. It
// also returns the others, which stay.
func (r *recentAnswers) claim(call *Call) (newest *logged, equals []*logged) {
	if !r.used.Load() || call.DecisionID != uuid.Nil {
		return nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trimLocked()
	var given wire.Answer
	var readFor string // the id of the question that given is an answer to
	at := -1
	for i, l := range slices.Backward(r.ungated) {
		if !l.mayBe(call) {
			continue
		}
		if readFor != l.question.ID() {
			given, readFor = call.answerTo(l.question), l.question.ID()
		}
		switch {
		case given.Refusal != l.answer.Refusal || !slices.Equal(given.Probabilities, l.answer.Probabilities):
		case newest == nil:
			newest, at = l, i
		default:
			equals = append(equals, l)
		}
	}
	if newest != nil {
		r.ungated, r.bytes = slices.Delete(r.ungated, at, at+1), r.bytes-len(newest.question.Definition())
	}
	return newest, equals
}

func (l *logged) mayBe(call *Call) bool {
	return l.name == call.Question &&
		(call.ModelServed == "" || call.ModelServed == l.model) &&
		(call.Definition == nil || call.Definition.ID() == l.question.ID())
}
