package store

import (
	"testing"
	"time"

	"trimset.dev/trimset/wire"
)

func TestImportedLabelsHaveNoDelay(t *testing.T) {
	now := time.Now()
	observed := []time.Time{Undated, Undated, now, now.Add(3 * time.Hour)}
	steps := make([]step, len(observed))
	for i := range steps {
		steps[i] = step{ts: now, subject: i}
	}
	p := sumUp(steps, 1, func(s step) *storedOutcome {
		return &storedOutcome{Outcome: wire.Outcome{ObservedAt: observed[s.subject]}}
	})
	if p.Labeled != 4 || *p.MedianDelayHours != 3 {
		t.Errorf("%d are labelled, after %v hours", p.Labeled, *p.MedianDelayHours)
	}
}
