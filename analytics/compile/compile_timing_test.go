package compile_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
)

// BenchmarkCompile takes a million distinct answers, in cases of two and from 200 tenants.
func BenchmarkCompile(b *testing.B) {
	in, random := input(yesOrNo, highBlocks), rand.New(rand.NewPCG(1, 1))
	for i := range 1_000_000 {
		it := labeled.Item{P: []float64{random.Float64()}, Case: uint64(1 + i/2), Tag: strconv.Itoa(i / 2 % 200)}
		if random.Float64() < it.P[0] {
			it.Label = 1
		}
		in.Items.Append(it)
	}
	for name, c := range map[string]struct {
		target  gate.Target
		refused bool
	}{
		"certified":        {risk("error_budget", 0.2), false},
		"certified by tag": {by(risk("error_budget", 0.2), "tenant"), false},
		"refused":          {risk("error_budget", 0.0001), true},
		"refused by tag":   {by(risk("error_budget", 0.005), "tenant"), true},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := compile.Compile(b.Context(), in, c.target); (err != nil) != c.refused {
					b.Fatal(err)
				}
			}
		})
	}
}
