package sample_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/chtest"
)

// BenchmarkMillion goes from a million labelled decisions, each with four options
// and a reference of its own, to a policy.
func BenchmarkMillion(b *testing.B) {
	const n = 1_000_000
	d, spec := chtest.DB(b), newSpec(uuid.New())
	spec.Question = oneOf4
	var rows scene
	rows.ask(spec.Project, oneOf4)
	rows.store(b, d)
	const traffic = `(SELECT number, reinterpretAsUUID(sipHash128(number)) AS id, 0.7 * pow(sipHash64(number, 1) / exp2(64), 4) AS doubt FROM numbers($2))`
	must(b, d.Exec(b.Context(), `
		INSERT INTO decision_rows (project_id, ts, decision_id, question_id, model_served, probabilities, external_ref)
		SELECT $1, toDateTime($4 - number), id, $3, 'm', [1 - doubt, doubt / 2, doubt / 3, doubt / 6], concat('order-', toString(number))
		FROM `+traffic, spec.Project, n, oneOf4.ID(), now.Unix()))
	must(b, d.Exec(b.Context(), `
		INSERT INTO outcome_rows (project_id, outcome_key, decision_id, label_json, source)
		SELECT $1, toString(id), id, if(sipHash64(number, 2) / exp2(64) < doubt, '"c"', '"d"'), 'downstream' FROM `+traffic, spec.Project, n))

	var loading time.Duration
	for b.Loop() {
		start := time.Now()
		s := load(b, d, spec)
		loading += time.Since(start)
		if s.Labeled() != n {
			b.Fatalf("loaded %d labels", s.Labeled())
		}
		fit, err := calibrate.Fit(s.Splits, false)
		must(b, err)
		_, err = compile.Compile(b.Context(), compile.Input{Question: oneOf4, Items: s.All(), Calibration: identity, Fit: fit.Calibration},
			gate.Target{Kind: "risk", Metric: "error_budget", Alpha: 0.02, Delta: 0.05})
		must(b, err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(loading.Seconds()/float64(b.N), "load-s")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "total-s")
	b.ReportMetric(float64(memory.HeapSys)/1e6, "peak-heap-MB") // HeapSys is the largest that the heap has been
}
