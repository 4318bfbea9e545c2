package gate_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func TestCalibrationValues(t *testing.T) {
	temperature := func(t float64) gate.Calibration { return gate.Calibration{Method: gate.Temperature, Temperature: t} }
	isotonic := gate.Calibration{Method: gate.Isotonic, X: []float64{0.2, 0.4, 0.8}, Y: []float64{0.1, 0.1, 0.9}}
	type p = []float64
	for _, tt := range []struct {
		name     string
		c        gate.Calibration
		t        wire.Type
		in, want p
	}{
		{"identity", gate.Calibration{Method: gate.Identity}, wire.Choice, p{0.2001, 0.8004}, p{0.2, 0.8}},
		{"temperature takes the root of the odds", temperature(2), wire.Noul, p{0.9}, p{0.75}},
		{"temperature clamps 0", temperature(1), wire.Noul, p{0}, p{1e-6}},
		{"temperature clamps 1", temperature(1), wire.Noul, p{1}, p{1 - 1e-6}},
		{"softmax squares", temperature(0.5), wire.Score, p{0.25, 0.25, 0.5}, p{1. / 6, 1. / 6, 4. / 6}},
		{"softmax clamps", temperature(1), wire.Choice, p{0, 1}, p{1e-6, 1 - 1e-6}},
		{"softmax does not underflow", temperature(1e-6), wire.Choice, p{0.4, 0.6}, p{0, 1}},
		{"platt", gate.Calibration{Method: gate.Platt, A: -2, B: math.Log(4)}, wire.Noul, p{0.8}, p{0.8}},
		{"platt overflows to 0", gate.Calibration{Method: gate.Platt, A: 1e308}, wire.Noul, p{1}, p{0}},
		{"isotonic before the points", isotonic, wire.Noul, p{0}, p{0.1}},
		{"isotonic on a point", isotonic, wire.Noul, p{0.8}, p{0.9}},
		{"isotonic between points", isotonic, wire.Noul, p{0.5}, p{0.3}},
		{"isotonic after the points", isotonic, wire.Noul, p{1}, p{0.9}},
		{"invalid", temperature(1), wire.Choice, p{0.5, 0.6}, nil},
		{"empty", temperature(1), wire.Choice, nil, nil},
	} {
		got, ok := tt.c.Append(p{7}, tt.t, tt.in)
		if ok != (tt.want != nil) || got[0] != 7 || !slices.EqualFunc(got[1:], tt.want, near) {
			t.Errorf("%s: got %v, %v, want 7 and %v", tt.name, got, ok, tt.want)
		}
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-12 }

// A family's policy gates any list as the plain formula does, and the steps
// that a compiler calls one by one give Decide's result to the last bit.
func TestFamilyMatchesTheFormula(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		weights := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 1, 1, 2, 30, 1e7}), 1, wire.MaxOptions-1).Draw(rt, "weights")
		weights = append(weights, 3)
		p := policy(tools, selectAt)
		p.Calibration = gate.Calibration{Method: gate.Temperature, Temperature: rapid.Float64Range(0.1, 10).Draw(rt, "temperature")}
		p.Rules[0].Threshold = rapid.Float64Range(0, 1).Draw(rt, "threshold")

		raw, want := normalized(weights), make([]float64, len(weights))
		for i, v := range raw {
			want[i] = math.Pow(min(max(v, 1e-6), 1-1e-6), 1/p.Calibration.Temperature)
		}
		want = normalized(want)
		calibrated, _ := p.Calibration.Append(nil, wire.Choice, raw)
		if !slices.EqualFunc(calibrated, want, near) {
			rt.Fatalf("got %v, want %v", calibrated, want)
		}

		call := ask("tool", raw...)
		call.Question = manyTools(len(raw))
		got := load(t, bundle(p)).Decide(call)
		action := gate.Escalate
		if slices.Max(calibrated) >= p.Rules[0].Threshold {
			action = gate.Action("SELECT:" + call.Question.Label(slices.Index(want, slices.Max(want))).String())
		}
		steps := p.Apply(call.Question, calibrated)
		if got.Action != action || got.Scalar != gate.ScalarTop.Read(calibrated) ||
			steps.Action != got.Action || steps.Label != got.Label || steps.Scalar != got.Scalar {
			rt.Fatalf("Decide gave %+v and Apply %+v, want %s", got, steps, action)
		}
	})
}

func normalized(weights []float64) []float64 {
	var sum float64
	for _, w := range weights {
		sum += w
	}
	p := make([]float64, len(weights))
	for i, w := range weights {
		p[i] = w / sum
	}
	return p
}

func TestYesMapsKeepOrder(t *testing.T) {
	unit := rapid.Float64Range(0, 1)
	rapid.Check(t, func(t *rapid.T) {
		x := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(unit, 2, 20, rapid.ID).Draw(t, "x")))
		y := slices.Sorted(slices.Values(rapid.SliceOfN(unit, len(x), len(x)).Draw(t, "y")))
		slope := rapid.Float64Range(1e-6, 50).Draw(t, "slope")
		a, b := unit.Draw(t, "a"), unit.Draw(t, "b")
		for _, c := range []gate.Calibration{
			{Method: gate.Temperature, Temperature: slope},
			{Method: gate.Platt, A: -slope, B: 1},
			{Method: gate.Isotonic, X: x, Y: y},
		} {
			p, _ := c.Append(nil, wire.Noul, []float64{min(a, b)})
			p, _ = c.Append(p, wire.Noul, []float64{max(a, b)})
			if ordered := 0 <= p[0] && p[0] <= p[1]+1e-12 && p[1] <= 1+1e-12; !ordered {
				t.Fatalf("%s gave %v", c.Method, p)
			}
		}
	})
}
