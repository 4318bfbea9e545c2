package proxy

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

const namespace = "trimset"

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
	FallbackCalls     map[string]uint64    `json:"fallback_calls"`
	CascadeCalls      map[string]uint64    `json:"cascade_calls"`
	Spool             SpoolStatus          `json:"spool"`
	BundleAgeSeconds  float64              `json:"bundle_age_seconds"`
	DatabaseUp        bool                 `json:"database_up"`
	Version           string               `json:"version"`
	SuspendedPolicies int                  `json:"suspended_policies"`
	Fleet             *fleetReport         `json:"fleet"`
}

type fleetReport struct {
	OpenAlerts              map[string]int `json:"open_alerts"`
	LastCheckAgeSeconds     float64        `json:"last_check_age_seconds"`
	LastJobAgeSeconds       float64        `json:"last_job_age_seconds"`
	UnfinishedJobAgeSeconds float64        `json:"unfinished_job_age_seconds"`
}

type quantiles struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
	all *dto.Histogram
}

type verdictCount struct {
	verdictKind
	Count uint64 `json:"count"`
}

func (m *meter) report(status Status) *report {
	then, now := m.window()
	latency := func(then, now *dto.Histogram) quantiles {
		return quantiles{P50: 1e3 * quantile(then, now, 0.5), P99: 1e3 * quantile(then, now, 0.99), all: now}
	}
	r := &report{
		UptimeSeconds:     now.at.Sub(m.started).Seconds(),
		Requests:          now.requests,
		RequestsPerSecond: float64(now.requests-then.requests) / max(now.at.Sub(then.at), time.Second).Seconds(),
		LatencyMS:         map[string]quantiles{"upstream": latency(then.upstream, now.upstream), "added": latency(then.added, now.added)},
		Tokens:            m.tokens.read(),
		Verdicts:          []verdictCount{},
		UpstreamErrors:    countOf(m.upstreamErrors),
		Errors:            m.failures.read(),
		Unreadable:        m.unreadable.read(),
		MalformedHeaders:  m.malformed.read(),
		ShadowCalls:       m.shadows.read(),
		FallbackCalls:     m.fallbacks.read(),
		CascadeCalls:      m.cascades.read(),
		Spool:             status.Spool,
		BundleAgeSeconds:  status.BundleAge.Seconds(),
		DatabaseUp:        status.DatabaseUp,
		Version:           status.Version,
		SuspendedPolicies: status.Suspended,
	}
	if f := status.Fleet; f != nil {
		// Another gateway's clock may be ahead.
		age := func(t time.Time) float64 { return max(0, now.at.Sub(t).Seconds()) }
		r.Fleet = &fleetReport{f.OpenAlerts, age(f.LastCheck), age(f.LastJob), age(cmp.Or(f.OldestJob, now.at))}
	}
	m.verdicts.each(func(labels []*dto.LabelPair, n uint64) {
		kind := verdictKind{Action: labels[0].GetValue(), Reason: labels[1].GetValue(), Source: labels[2].GetValue()}
		r.Verdicts = append(r.Verdicts, verdictCount{kind, n})
	})
	slices.SortFunc(r.Verdicts, func(a, b verdictCount) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Reason, b.Reason))
	})
	return r
}

// writePrometheus writes the meter's counters, and the rest of its report.
func (m *meter) writePrometheus(w io.Writer, r *report) error {
	current := prometheus.NewRegistry()
	gauge := func(name, help string, value float64) {
		promauto.With(current).NewGauge(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}).Set(value)
	}
	gauge("uptime_seconds", "Time since the process started.", r.UptimeSeconds)
	gauge("requests_per_second", "Calls a second over the last minute.", r.RequestsPerSecond)
	gauge("spool_bytes", "Bytes that wait for the database.", float64(r.Spool.Bytes))
	gauge("spool_age_seconds", "How long the oldest of them has waited.", r.Spool.AgeSeconds)
	gauge("spool_seconds_left", "Time until a growing spool is full, or 0 while it keeps up.", r.Spool.SecondsLeft)
	gauge("bundle_age_seconds", "Time since the database last confirmed the policies.", r.BundleAgeSeconds)
	gauge("database_up", "Whether the database answers.", map[bool]float64{true: 1}[r.DatabaseUp])
	gauge("suspended_policies", "Active policies whose guarantee is suspended.", float64(r.SuspendedPolicies))
	labelled := func(name, help, label string) *prometheus.GaugeVec {
		return promauto.With(current).NewGaugeVec(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, []string{label})
	}
	labelled("build_info", "Always 1.", "version").WithLabelValues(r.Version).Set(1)
	if f := r.Fleet; f != nil {
		gauge("last_check_age_seconds", "Time since any gateway finished the hourly checks.", f.LastCheckAgeSeconds)
		gauge("last_job_age_seconds", "Time since any gateway finished scheduled work.", f.LastJobAgeSeconds)
		gauge("unfinished_job_age_seconds", "Age of the oldest job that is queued or running.", f.UnfinishedJobAgeSeconds)
		alerts := labelled("open_alerts", "Alerts that are neither acknowledged nor resolved.", "severity")
		for severity, n := range f.OpenAlerts {
			alerts.WithLabelValues(severity).Set(float64(n))
		}
	}
	records := promauto.With(current).NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: "records_total", Help: "What became of the records."}, []string{"fate"})
	for fate, n := range map[string]uint64{"stored": r.Spool.Stored, "dropped": r.Spool.Dropped, "corrupt": r.Spool.Corrupt, "refused": r.Spool.Refused} {
		records.WithLabelValues(fate).Add(float64(n))
	}
	current.MustRegister(prometheus.CollectorFunc(func(series chan<- prometheus.Metric) {
		for part, q := range r.LatencyMS {
			desc := prometheus.NewDesc(namespace+"_"+part+"_latency_seconds", "The "+part+" latency of a call. Quantiles are of the last minute.", nil, nil)
			series <- prometheus.MustNewConstSummary(desc, q.all.GetSampleCount(), q.all.GetSampleSum(), map[float64]float64{0.5: q.P50 / 1e3, 0.99: q.P99 / 1e3})
			desc = prometheus.NewDesc(namespace+"_"+part+"_duration_seconds", "The "+part+" latency of a call.", nil, nil)
			series <- prometheus.MustNewConstHistogram(desc, q.all.GetSampleCount(), q.all.GetSampleSum(), publishedBuckets(q.all))
		}
	}))

	families, err := prometheus.Gatherers{m.registry, current}.Gather()
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return err
}
