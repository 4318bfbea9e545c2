package proxy

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"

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
	malformedTag      = "tag"
	malformedRef      = "external_ref"
	malformedSession  = "session"
	malformedTrace    = "traceparent"
	malformedDeadline = "deadline"
)

// A meter counts what the proxy does. Every label's value is one of trimset's own words.
type meter struct {
	registry *prometheus.Registry
	started  time.Time

	requests, upstreamErrors                prometheus.Counter
	inputTokens, cachedTokens, outputTokens prometheus.Counter

	tokens, verdicts, failures, unreadable, malformed, shadows, fallbacks, cascades tally
	upstream, added                                                                 histogram

	mu   sync.Mutex
	past []reading // oldest first
}

// A reading is where the meter stood at one time.
type reading struct {
	at              time.Time
	requests        uint64
	upstream, added *dto.Histogram
}

func newMeter() *meter {
	m := &meter{registry: prometheus.NewRegistry(), started: time.Now(), upstream: newHistogram(), added: newHistogram()}
	counter := func(name, help string, labels ...string) tally {
		return tally{promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)}
	}
	m.requests = counter("requests_total", "Calls on the relayed routes.").WithLabelValues()
	m.upstreamErrors = counter("upstream_errors_total", "Errors that the models answered, and replicas that were passed over.").WithLabelValues()
	m.tokens = counter("tokens_total", "Tokens that the models reported.", "kind")
	m.verdicts = counter("verdicts_total", "Answers gated.", "action", "source", "reason")
	m.failures = counter("errors_total", "Errors of trimset's own.", "code")
	m.unreadable = counter("unreadable_calls_total", "Calls that were relayed but could not be read.", "reason")
	m.malformed = counter("malformed_headers_total", "Headers for trimset that were ignored.", "kind")
	m.shadows = counter("shadow_calls_total", "Calls chosen for a candidate model.", "fate")
	m.fallbacks = counter("fallback_calls_total", "Calls sent to a fallback.", "fate")
	m.cascades = counter("cascade_calls_total", "Calls sent to a cascade's second model while the caller waited.", "fate")
	m.inputTokens, m.cachedTokens, m.outputTokens = m.tokens.WithLabelValues("input"), m.tokens.WithLabelValues("cached"), m.tokens.WithLabelValues("output")
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	m.step()
	return m
}

func (m *meter) addTokens(u wire.Usage) {
	add := func(total prometheus.Counter, tokens int64) {
		if tokens > 0 {
			total.Add(float64(tokens))
		}
	}
	add(m.inputTokens, u.InputTokens)
	add(m.cachedTokens, u.CachedTokens)
	add(m.outputTokens, u.OutputTokens)
}

// A verdictKind is a verdict less the option that it selects: options are a
// project's own words, and there is no bound on them.
type verdictKind struct {
	Action string `json:"action"`
	Source string `json:"source"`
	Reason string `json:"reason,omitempty"`
}

func kindOf(v *gate.Result) verdictKind {
	action, _, _ := strings.Cut(string(v.Action), ":")
	return verdictKind{action, string(v.Source), string(v.Reason)}
}

// addVerdicts looks a counter up once for each run of one kind.
func (m *meter) addVerdicts(verdicts []gate.Result) {
	for len(verdicts) > 0 {
		kind, n := kindOf(&verdicts[0]), 1
		for n < len(verdicts) && kindOf(&verdicts[n]) == kind {
			n++
		}
		m.verdicts.WithLabelValues(kind.Action, kind.Source, kind.Reason).Add(float64(n))
		verdicts = verdicts[n:]
	}
}

func (m *meter) read() reading {
	return reading{at: time.Now(), requests: countOf(m.requests), upstream: stateOf(m.upstream).GetHistogram(), added: stateOf(m.added).GetHistogram()}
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

func stateOf(metric prometheus.Metric) *dto.Metric {
	state := new(dto.Metric)
	_ = metric.Write(state) // Counters and histograms never fail.
	return state
}

func countOf(counter prometheus.Metric) uint64 {
	return uint64(stateOf(counter).GetCounter().GetValue())
}

// A tally counts by its labels.
type tally struct{ *prometheus.CounterVec }

func (t tally) add(label string) { t.WithLabelValues(label).Inc() }

// each yields the labels, in order of their names, and the count of each series.
func (t tally) each(yield func([]*dto.LabelPair, uint64)) {
	series := make(chan prometheus.Metric)
	go func() { t.Collect(series); close(series) }()
	for s := range series {
		yield(stateOf(s).GetLabel(), countOf(s))
	}
}

func (t tally) read() map[string]uint64 {
	counts := make(map[string]uint64)
	t.each(func(labels []*dto.LabelPair, n uint64) { counts[labels[0].GetValue()] = n })
	return counts
}

// publishedBounds are those of the buckets that Prometheus gets, in seconds.
var publishedBounds = []float64{
	1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60,
}

// A histogram has buckets 3% apart, from 100 ns to over ten minutes, for its quantiles.
// The published bounds are among them, so a call is observed once for both.
// A prometheus.Summary sorts on the caller's time.
type histogram struct{ prometheus.Histogram }

func newHistogram() histogram {
	bounds := append(prometheus.ExponentialBuckets(1e-7, 1.03, 768), publishedBounds...)
	slices.Sort(bounds)
	return histogram{prometheus.NewHistogram(prometheus.HistogramOpts{Name: "latency", Buckets: bounds})}
}

// publishedBuckets returns the cumulative count at each published bound.
func publishedBuckets(h *dto.Histogram) map[float64]uint64 {
	counts := make(map[float64]uint64, len(publishedBounds))
	for _, b := range h.GetBucket() {
		if slices.Contains(publishedBounds, b.GetUpperBound()) {
			counts[b.GetUpperBound()] = b.GetCumulativeCount()
		}
	}
	return counts
}

func (h histogram) observe(d time.Duration) { h.Observe(d.Seconds()) }

// quantile returns the q-quantile, in seconds, of what was observed between two states, or 0 if nothing was.
func quantile(then, now *dto.Histogram, q float64) float64 {
	total := now.GetSampleCount() - then.GetSampleCount()
	if total == 0 {
		return 0
	}
	before, after := then.GetBucket(), now.GetBucket()
	i := sort.Search(len(after)-1, func(i int) bool {
		return float64(after[i].GetCumulativeCount()-before[i].GetCumulativeCount()) >= q*float64(total)
	})
	return after[i].GetUpperBound()
}
