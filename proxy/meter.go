package proxy

import (
	"maps"
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// Throughput and latency are of the last meterSteps steps: about a minute.
const (
	meterStep  = 15 * time.Second
	meterSteps = 4
)

// What a caller can get wrong without failing its call.
const (
	malformedTag = "tag"
	malformedRef = "external_ref"
)

// A meter counts what the proxy does. Counting takes no lock and no allocation.
type meter struct {
	started time.Time

	requests, upstreamErrors                atomic.Uint64
	inputTokens, cachedTokens, outputTokens atomic.Uint64

	failures, unreadable, malformed, shadows tally[string]
	verdicts                                 verdictTally
	upstream, added                          histogram

	mu   sync.Mutex
	past []reading // oldest first
}

// A reading is where the meter stood at one time.
type reading struct {
	at              time.Time
	requests        uint64
	upstream, added buckets
}

func newMeter() *meter {
	m := &meter{started: time.Now()}
	m.step()
	return m
}

func (m *meter) addTokens(u wire.Usage) {
	add := func(total *atomic.Uint64, tokens int64) {
		if tokens > 0 {
			total.Add(uint64(tokens))
		}
	}
	add(&m.inputTokens, u.InputTokens)
	add(&m.cachedTokens, u.CachedTokens)
	add(&m.outputTokens, u.OutputTokens)
}

func (m *meter) read() reading {
	return reading{at: time.Now(), requests: m.requests.Load(), upstream: m.upstream.read(), added: m.added.read()}
}

func (m *meter) step() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.past = append(m.past[max(0, len(m.past)+1-meterSteps):], m.read())
}

// window returns the oldest reading that is kept, and one taken now.
func (m *meter) window() (then, now reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.past[0], m.read()
}

// A tally counts by a key from a small, fixed set.
type tally[K comparable] struct {
	counters atomic.Pointer[map[K]*atomic.Uint64] // replaced whole for a new key
	mu       sync.Mutex                           // held to replace it
}

func (t *tally[K]) add(key K) {
	if counter := t.load()[key]; counter != nil {
		counter.Add(1)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	grown := map[K]*atomic.Uint64{key: new(atomic.Uint64)}
	maps.Copy(grown, t.load())
	grown[key].Add(1)
	t.counters.Store(&grown)
}

func (t *tally[K]) load() map[K]*atomic.Uint64 {
	if counters := t.counters.Load(); counters != nil {
		return *counters
	}
	return nil
}

func (t *tally[K]) read() map[K]uint64 {
	counts := make(map[K]uint64)
	for key, counter := range t.load() {
		counts[key] = counter.Load()
	}
	return counts
}

// A verdictKind is a verdict less the option that it selects: options are a
// project's own words, and there is no bound on them.
type verdictKind struct {
	Action gate.Action `json:"action"`
	Source gate.Source `json:"source"`
	Reason gate.Reason `json:"reason,omitempty"`
}

type verdictTally struct{ tally[verdictKind] }

func (t *verdictTally) add(v *gate.Result) {
	kind := verdictKind{Action: v.Action, Source: v.Source, Reason: v.Reason}
	if strings.HasPrefix(string(v.Action), "SELECT:") {
		kind.Action = "SELECT"
	}
	t.tally.add(kind)
}

// A histogram counts durations in buckets, 16 to each doubling, so a quantile
// is right to about 3%. The last bucket starts at about 18 minutes.
type histogram [bucketCount]atomic.Uint64

type buckets [bucketCount]uint64

const (
	bucketBits  = 4
	bucketCount = 37 << bucketBits
)

func (h *histogram) observe(d time.Duration) {
	ns := uint64(max(d, 0))
	shift := max(bits.Len64(ns)-1-bucketBits, 0)
	h[min(shift<<bucketBits+int(ns>>shift), bucketCount-1)].Add(1)
}

func (h *histogram) read() (b buckets) {
	for i := range h {
		b[i] = h[i].Load()
	}
	return b
}

// quantileSince returns the q-quantile of what was observed after earlier, or 0
// if nothing was.
func (b *buckets) quantileSince(earlier *buckets, q float64) time.Duration {
	var total, below uint64
	for i := range b {
		total += b[i] - earlier[i]
	}
	for i := range b {
		if below += b[i] - earlier[i]; below > 0 && float64(below) >= q*float64(total) {
			shift := max(i>>bucketBits-1, 0)
			return time.Duration((i-shift<<bucketBits)<<shift + 1<<shift/2)
		}
	}
	return 0
}
