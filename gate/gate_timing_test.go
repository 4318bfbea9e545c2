package gate_test

import (
	"testing"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func BenchmarkDecide(b *testing.B) {
	identity := gate.Calibration{Method: gate.Identity}
	temperature := gate.Calibration{Method: gate.Temperature, Temperature: 1.3}
	isotonic := gate.Calibration{Method: gate.Isotonic}
	for i := range 1000 {
		isotonic.X = append(isotonic.X, float64(i)/999)
	}
	isotonic.Y = isotonic.X
	sparse, dense := make([]float64, wire.MaxOptions), make([]float64, wire.MaxOptions)
	sparse[40], sparse[200] = 0.1, 0.9
	for i := range dense {
		dense[i] = float64(i + 1)
	}
	long := manyTools(wire.MaxOptions)

	for _, bb := range []struct {
		name, question string
		q              *wire.Question
		calibration    gate.Calibration
		audit          float64
		answer         []float64
	}{
		{"noul", "spam", spam, identity, 0, []float64{0.9}},
		{"noul/audit", "spam", spam, identity, 0.02, []float64{0.9}},
		{"noul/platt", "spam", spam, gate.Calibration{Method: gate.Platt, A: -0.8, B: 0.1}, 0, []float64{0.9}},
		{"noul/isotonic", "spam", spam, isotonic, 0, []float64{0.9}},
		{"4", "desk", desk, identity, 0, []float64{0.1, 0.7, 0.15, 0.05}},
		{"4/temperature", "desk", desk, temperature, 0, []float64{0.1, 0.7, 0.15, 0.05}},
		{"255", "tool", long, identity, 0, sparse},
		{"255/temperature/sparse", "tool", long, temperature, 0, sparse},
		{"255/temperature/dense", "tool", long, temperature, 0, normalized(dense)},
	} {
		b.Run(bb.name, func(b *testing.B) {
			p := policy(spam, accept, block)
			if bb.q != spam {
				p = policy(load(b, bundle()).Question(bb.question), selectAt)
			}
			p.Calibration, p.AuditFraction = bb.calibration, bb.audit
			g, call := load(b, bundle(p)), ask(bb.question, bb.answer...)
			call.Question = bb.q
			if r := g.Decide(call); r.Source != gate.SourcePolicy {
				b.Fatal(summary(r))
			}
			b.ReportAllocs()
			for b.Loop() {
				g.Decide(call)
			}
		})
	}
}
