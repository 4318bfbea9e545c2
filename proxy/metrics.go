package proxy

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// A report is the body of /metrics. Counts are since the process started.
type report struct {
	UptimeSeconds     float64              `json:"uptime_seconds"`
	Requests          uint64               `json:"requests"`
	RequestsPerSecond float64              `json:"requests_per_second"`
	LatencyMS         map[string]quantiles `json:"latency_ms"`
	Tokens            map[string]uint64    `json:"tokens"`
	Verdicts          []verdictCount       `json:"verdicts"`
	UpstreamErrors    uint64               `json:"upstream_errors"`
	Errors            map[string]uint64    `json:"errors"`
	Unreadable        map[string]uint64    `json:"unreadable"`
	MalformedHeaders  map[string]uint64    `json:"malformed_headers"`
	ShadowCalls       map[string]uint64    `json:"shadow_calls"`
	Spool             SpoolStatus          `json:"spool"`
	BundleAgeSeconds  float64              `json:"bundle_age_seconds"`
	DatabaseUp        bool                 `json:"database_up"`
}

type quantiles struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
}

type verdictCount struct {
	verdictKind
	Count uint64 `json:"count"`
}

func (m *meter) report(status Status) *report {
	then, now := m.window()
	latency := func(now, then *buckets) quantiles {
		ms := func(q float64) float64 { return float64(now.quantileSince(then, q)) / float64(time.Millisecond) }
		return quantiles{P50: ms(0.5), P99: ms(0.99)}
	}
	r := &report{
		UptimeSeconds:     now.at.Sub(m.started).Seconds(),
		Requests:          now.requests,
		RequestsPerSecond: float64(now.requests-then.requests) / max(now.at.Sub(then.at), time.Second).Seconds(),
		LatencyMS:         map[string]quantiles{"upstream": latency(&now.upstream, &then.upstream), "added": latency(&now.added, &then.added)},
		Tokens:            map[string]uint64{"input": m.inputTokens.Load(), "cached": m.cachedTokens.Load(), "output": m.outputTokens.Load()},
		Verdicts:          []verdictCount{},
		UpstreamErrors:    m.upstreamErrors.Load(),
		Errors:            m.failures.read(),
		Unreadable:        m.unreadable.read(),
		MalformedHeaders:  m.malformed.read(),
		ShadowCalls:       m.shadows.read(),
		Spool:             status.Spool,
		BundleAgeSeconds:  status.BundleAge.Seconds(),
		DatabaseUp:        status.DatabaseUp,
	}
	for kind, count := range m.verdicts.read() {
		r.Verdicts = append(r.Verdicts, verdictCount{kind, count})
	}
	slices.SortFunc(r.Verdicts, func(a, b verdictCount) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Reason, b.Reason))
	})
	return r
}

// writePrometheus writes the text format. Every label's value is one of
// trimset's own words, so none needs escaping.
func (r *report) writePrometheus(w io.Writer) {
	family := func(kind, name, help string) (sample func(labels string, value any)) {
		fmt.Fprintf(w, "# HELP trimset_%[2]s %[3]s\n# TYPE trimset_%[2]s %[1]s\n", kind, name, help)
		return func(labels string, value any) { fmt.Fprintf(w, "trimset_%s%s %v\n", name, labels, value) }
	}
	counters := func(name, help, label string, counts map[string]uint64) {
		sample := family("counter", name, help)
		for _, key := range slices.Sorted(maps.Keys(counts)) {
			sample(fmt.Sprintf("{%s=%q}", label, key), counts[key])
		}
	}

	family("gauge", "uptime_seconds", "Time since the process started.")("", r.UptimeSeconds)
	family("counter", "requests_total", "Calls on the relayed routes.")("", r.Requests)
	family("gauge", "requests_per_second", "Calls a second over the last minute.")("", r.RequestsPerSecond)
	for _, part := range slices.Sorted(maps.Keys(r.LatencyMS)) {
		sample := family("summary", part+"_latency_seconds", "The "+part+" latency of a call over the last minute.")
		sample(`{quantile="0.5"}`, r.LatencyMS[part].P50/1e3)
		sample(`{quantile="0.99"}`, r.LatencyMS[part].P99/1e3)
	}
	counters("tokens_total", "Tokens that the models reported.", "kind", r.Tokens)
	verdict := family("counter", "verdicts_total", "Answers gated.")
	for _, v := range r.Verdicts {
		verdict(fmt.Sprintf("{action=%q,source=%q,reason=%q}", v.Action, v.Source, v.Reason), v.Count)
	}
	family("counter", "upstream_errors_total", "Replies with a status of 400 or more that were relayed.")("", r.UpstreamErrors)
	counters("errors_total", "Errors of trimset's own.", "code", r.Errors)
	counters("unreadable_calls_total", "Calls that were relayed but could not be read.", "reason", r.Unreadable)
	counters("malformed_headers_total", "Tags and references that were dropped.", "kind", r.MalformedHeaders)
	counters("shadow_calls_total", "Calls chosen for a candidate model.", "fate", r.ShadowCalls)
	family("gauge", "spool_bytes", "Bytes that wait for the database.")("", r.Spool.Bytes)
	family("gauge", "spool_age_seconds", "How long the oldest of them has waited.")("", r.Spool.AgeSeconds)
	counters("records_total", "What became of the records.", "fate", map[string]uint64{
		"stored": r.Spool.Stored, "dropped": r.Spool.Dropped, "corrupt": r.Spool.Corrupt, "refused": r.Spool.Refused,
	})
	family("gauge", "bundle_age_seconds", "Time since the database last confirmed the policies.")("", r.BundleAgeSeconds)
	up := 0
	if r.DatabaseUp {
		up = 1
	}
	family("gauge", "database_up", "Whether the database answers.")("", up)
}
