package mock

import (
	"slices"
	"sync"
	"time"
)

// A meter counts the calls that ask for decisions.
type meter struct {
	started time.Time

	mu        sync.Mutex
	requests  uint64
	answered  int
	tokens    int
	latencies [1024]time.Duration // a ring of the latest answers
}

// arrive counts a call and returns its number.
func (m *meter) arrive() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	return m.requests
}

func (m *meter) answer(tokens int, latency time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latencies[m.answered%len(m.latencies)] = latency
	m.answered++
	m.tokens += tokens
}

func (m *meter) report() map[string]any {
	m.mu.Lock()
	defer m.mu.Unlock()
	var median time.Duration
	if recent := slices.Sorted(slices.Values(m.latencies[:min(m.answered, len(m.latencies))])); len(recent) > 0 {
		median = recent[len(recent)/2]
	}
	return map[string]any{
		"requests":            m.requests,
		"answered":            m.answered,
		"requests_per_second": float64(m.requests) / time.Since(m.started).Seconds(),
		"median_latency_ms":   median.Seconds() * 1000,
		"input_tokens":        m.tokens,
		"output_tokens":       0,
	}
}

// Requests returns how many calls have asked for decisions so far, including
// those that are still waiting out the delay.
func (m *Model) Requests() uint64 {
	m.meter.mu.Lock()
	defer m.meter.mu.Unlock()
	return m.meter.requests
}
