package shift_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/internal/trial"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/wire"
)

// A model turns a standard normal draw into a probability.
type model func(z float64) float64

func smooth(z float64) float64 { return 1 / (1 + math.Exp(-3-2*z)) }

var models = map[string]model{
	"smooth":       smooth,
	"two decimals": func(z float64) float64 { return math.Round(100*smooth(z)) / 100 },
	"70% at 1.00":  func(z float64) float64 { return math.Round(100*smooth(z+1.7)) / 100 },
	"70% at 0.00":  func(z float64) float64 { return 1 - math.Round(100*smooth(z+1.7))/100 },
}

func (m model) day(random *rand.Rand, n int, moved float64) []float64 {
	day := make([]float64, n)
	for i := range day {
		day[i] = m(random.NormFloat64() + moved)
	}
	return day
}

// population returns the model's answers at evenly spaced quantiles.
func (m model) population(moved float64) []float64 {
	all := make([]float64, 2000)
	for i := range all {
		all[i] = m(distuv.UnitNormal.Quantile((float64(i)+0.5)/float64(len(all))) + moved)
	}
	return all
}

func TestGuaranteeDriftCheck(t *testing.T) {
	for name, m := range models {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			moved := -0.5
			for shift.Scalars(m.population(0), m.population(moved)).PSI < 0.3 {
				moved -= 0.01
			}
			random, days, alarms, caught := rand.New(rand.NewPCG(5, 5)), trial.Runs(20), 0, 0
			for range days {
				reference := m.day(random, shift.MaxSide, 0)
				if shift.Scalars(reference, m.day(random, 1000, 0)).Triggers(0.2, 0.01) {
					alarms++
				}
				if shift.Scalars(reference, m.day(random, 1000, moved)).Triggers(0.2, 0.01) {
					caught++
				}
			}
			t.Logf("%d days: %d false alarms, and %d shifts of PSI 0.3 caught", days, alarms, caught)
			if 100*alarms > days || 100*caught < 95*days {
				t.Error("want at most 1% false alarms and at least 95% caught")
			}
		})
	}
}

func TestMix(t *testing.T) {
	half := slices.Repeat([]string{"a", "b"}, 100)
	skewed := slices.Repeat([]string{"a", "a", "a", "b"}, 50)
	p := 150.5 / 201
	want := (p-0.5)*math.Log(p/0.5) + (0.5-p)*math.Log((1-p)/0.5)
	if c := shift.Mix(half, skewed); math.Abs(c.PSI-want) > 1e-12 || c.PValue != 0.001 || c.JS <= 0 {
		t.Errorf("got %+v, want a PSI of %v", c, want)
	}
	if c := shift.Mix(half, half); c.PSI != 0 || c.PValue != 1 {
		t.Errorf("with no change: %+v", c)
	}
	if c := shift.Mix(half, []string{"new", "a"}); c.PSI < 0.2 || c.Triggers(0.2, 0.001) {
		t.Errorf("two items: %+v", c)
	}
}

func TestGuaranteeDriftCheckOnRealAnswers(t *testing.T) {
	answers := trial.RealAnswers(t)
	splits, random := labeled.NewSplits(wire.Choice), rand.New(rand.NewPCG(7, 7))
	for _, a := range answers {
		splits.For(random.Float64()).Add(a.P, a.Label)
	}
	fit, err := calibrate.Fit(splits, false)
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(answers, func(a, b trial.Answer) int { return cmp.Compare(slices.Max(a.P), slices.Max(b.P)) })
	day := func(n, unsure int) (tops []float64, predicted, wrong float64) {
		for i := range n {
			a := answers[random.IntN(len(answers))]
			if i < unsure {
				a = answers[random.IntN(len(answers)/10)]
			}
			p, _ := fit.Calibration.Append(nil, wire.Choice, a.P)
			tops, predicted = append(tops, slices.Max(p)), predicted+(1-slices.Max(p))/float64(n)
			if p[a.Label] < slices.Max(p) {
				wrong += 1 / float64(n)
			}
		}
		return tops, predicted, wrong
	}
	reference, _, _ := day(shift.MaxSide, 0)
	for _, unsure := range []int{0, 1000} {
		tops, predicted, wrong := day(3000, unsure)
		c := shift.Scalars(reference, tops)
		t.Logf("%d of 3,000 from the least confident tenth: PSI %.3f, p %.3f, predicted error %.1f%%, true error %.1f%%", unsure, c.PSI, c.PValue, 100*predicted, 100*wrong)
		if c.Triggers(0.2, 0.01) != (unsure > 0) {
			t.Error("want only the unusual day to trigger")
		}
	}
}
