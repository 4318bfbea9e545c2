package eval

import (
	"crypto/sha256"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/proxy"
)

const (
	// MaxConcurrency is the most requests of one project that ask a model at once on a gateway.
	MaxConcurrency = 64
	// maxWait bounds what is believed of a Retry-After.
	maxWait = time.Hour
)

// A subject is a state under a question.
type subject struct {
	question string
	state    [sha256.Size]byte // keyed by the project
}

// A line is a project's way to a model.
type line struct {
	project uuid.UUID
	to      proxy.Destination
}

// turns says which of a gateway's requests may ask what, and when.
type turns struct {
	mu      sync.Mutex
	running map[uuid.UUID]int // by project
	held    map[subject]bool
	resting map[line]time.Time // until when
}

// take holds the subjects that no other request holds, so that two runs do not both pay for one.
// A project that has no room gets none.
func (t *turns) take(project uuid.UUID, subjects []subject) (mine map[subject]bool, release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held == nil {
		t.running, t.held = map[uuid.UUID]int{}, map[subject]bool{}
	}
	if t.running[project] == MaxConcurrency {
		return nil, func() {}
	}
	t.running[project]++
	mine = map[subject]bool{}
	for _, s := range subjects {
		if !t.held[s] {
			t.held[s], mine[s] = true, true
		}
	}
	return mine, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.running[project]--
		for s := range mine {
			delete(t.held, s)
		}
	}
}

// wait returns what is left of the time that a model asked for.
func (t *turns) wait(l line) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return max(0, time.Until(t.resting[l]))
}

// rest heeds a Retry-After header, which has seconds or a date.
func (t *turns) rest(l line, retryAfter string) {
	now := time.Now()
	until, err := http.ParseTime(retryAfter)
	if seconds, notNumber := strconv.ParseFloat(retryAfter, 64); notNumber == nil && seconds > 0 {
		until = now.Add(time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second)))
	} else if err != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.resting == nil {
		t.resting = map[line]time.Time{}
	}
	maps.DeleteFunc(t.resting, func(_ line, end time.Time) bool { return end.Before(now) })
	if until.After(t.resting[l]) {
		t.resting[l] = now.Add(min(until.Sub(now), maxWait))
	}
}
