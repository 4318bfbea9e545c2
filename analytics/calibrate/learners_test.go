package calibrate

import (
	"math"
	"slices"
	"testing"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/wire"
)

// An answer is given many times, with a count for each label.
type answer struct {
	p      []float64
	counts []int
}

func yesNo(p float64, no, yes int) answer { return answer{[]float64{p}, []int{no, yes}} }

func setOf(t wire.Type, answers ...answer) *labeled.Set {
	s := &labeled.Set{Type: t}
	for _, a := range answers {
		for label, count := range a.counts {
			for range count {
				s.Add(a.p, label)
			}
		}
	}
	return s
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

func logit(p float64) float64 { return math.Log(p / (1 - p)) }

// With one answer, the best map gives its doubted rate exactly.
func TestTemperatureInClosedForm(t *testing.T) {
	for name, tt := range map[string]struct {
		set  *labeled.Set
		want float64
	}{
		"too sure":    {setOf(wire.Noul, yesNo(0.9, 24, 74)), logit(0.9) / logit(0.75)},
		"exactly 1":   {setOf(wire.Noul, yesNo(1, 24, 74)), logit(1-1e-6) / logit(0.75)},
		"no mistake":  {setOf(wire.Noul, yesNo(0.2, 98, 0)), logit(0.8) / logit(0.99)},
		"three ways":  {setOf(wire.Choice, answer{[]float64{0.1, 0.8, 0.1}, []int{20, 49, 29}}), math.Log(8) / math.Log(0.4975/0.25125)},
		"backwards":   {setOf(wire.Noul, yesNo(0.9, 90, 10)), 1 / minSlope},
		"too timid":   {setOf(wire.Noul, yesNo(0.501, 0, 98)), 1. / maxSlope},
		"no evidence": {setOf(wire.Noul, yesNo(0.5, 10, 30)), 1},
	} {
		if got := temperature(tt.set)(noFold).Temperature; math.Abs(got/tt.want-1) > 1e-4 {
			t.Errorf("%s: T = %g, want %g", name, got, tt.want)
		}
	}
}

// With two answers, the best line passes through the mean target of each.
func TestPlattInClosedForm(t *testing.T) {
	for name, tt := range map[string]struct{ low, high answer }{
		"overlapping": {yesNo(0.2, 90, 10), yesNo(0.7, 20, 30)},
		"separable":   {yesNo(0.3, 50, 0), yesNo(0.6, 0, 8)},
		"0 and 1":     {yesNo(0, 5361, 14), yesNo(1, 3, 40)},
	} {
		no, yes := float64(tt.low.counts[0]+tt.high.counts[0]), float64(tt.low.counts[1]+tt.high.counts[1])
		point := func(a answer) (x, y float64) {
			target := float64(a.counts[0])/(no+2) + float64(a.counts[1])*(yes+1)/(yes+2)
			return logit(clamp(a.p[0])), logit(target / float64(a.counts[0]+a.counts[1]))
		}
		x0, y0 := point(tt.low)
		x1, y1 := point(tt.high)
		a := -(y1 - y0) / (x1 - x0)
		if got, b := platt(setOf(wire.Noul, tt.low, tt.high))(noFold), -y0-a*x0; !near(got.A, a) || !near(got.B, b) {
			t.Errorf("%s: a, b = %g, %g, want %g, %g", name, got.A, got.B, a, b)
		}
	}
}

func TestIsotonicByHand(t *testing.T) {
	type p = []float64
	for name, tt := range map[string]struct {
		answers []answer
		x, rate p // with the added yes and no, each case has 9 items
	}{
		"a violator is pooled": {
			[]answer{yesNo(0.1, 2, 0), yesNo(0.3, 0, 1), yesNo(0.5, 1, 0), yesNo(0.9, 0, 3)},
			p{0, 0.1, 0.3, 0.5, 0.9, 1},
			p{1. / 3, 1. / 3, 0.5, 0.5, 0.75, 0.75},
		},
		"pooling goes on backwards": {
			[]answer{yesNo(0.2, 1, 0), yesNo(0.4, 0, 1), yesNo(0.6, 3, 0), yesNo(1, 0, 2)},
			p{0, 0.2, 0.6, 1},
			p{1. / 3, 1. / 3, 1. / 3, 2. / 3},
		},
		"equal answers stay together": {[]answer{yesNo(0, 5, 2)}, p{0, 1}, p{1. / 3, 1. / 3}},
	} {
		got := isotonic(setOf(wire.Noul, tt.answers...))(noFold)
		var y p
		for i, x := range tt.x {
			y = append(y, 0.9*tt.rate[i]+0.1*x)
		}
		if !slices.Equal(got.X, tt.x) || !slices.EqualFunc(got.Y, y, near) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, got.X, got.Y, tt.x, y)
		}
	}
}

func TestIsotonicKeepsToTheGatesPoints(t *testing.T) {
	var answers []answer
	const n = 64 // the fractions with denominators below it have over 1,200 values
	for all := 2; all < n; all++ {
		for yes := 1; yes < all; yes++ {
			answers = append(answers, yesNo(float64(yes)/float64(all), all-yes, yes))
		}
	}
	got := isotonic(setOf(wire.Noul, answers...))(noFold)
	if len(got.X) < 500 || len(got.X) > 1000 {
		t.Fatalf("%d points", len(got.X))
	}
	for i := 1; i < len(got.X)-1; i++ {
		if math.Abs(got.X[i]-got.Y[i]) > 0.02 || got.Y[i] <= got.Y[i-1] {
			t.Fatalf("point %d is (%g, %g), though every answer was its own rate", i, got.X[i], got.Y[i])
		}
	}
}

func TestAHeldOutFoldHasNoSay(t *testing.T) {
	all, rest := &labeled.Set{Type: wire.Noul}, &labeled.Set{Type: wire.Noul}
	for i := range 100 {
		p, label := []float64{float64(i) / 100}, min(1, i*i%7*i/150)
		all.Add(p, label)
		if i%folds != 2 {
			rest.Add(p, label)
		}
	}
	for _, method := range []func(*labeled.Set) learner{temperature, platt, isotonic} {
		got, want := method(all)(2), method(rest)(noFold)
		if !near(got.Temperature, want.Temperature) || !near(got.A, want.A) || !near(got.B, want.B) || !slices.Equal(got.Y, want.Y) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestMetricsByHand(t *testing.T) {
	for name, tt := range map[string]struct {
		set                         *labeled.Set
		logLoss, brier, width, mass float64
	}{
		"errors that cancel in a wide bin": {
			setOf(wire.Noul, yesNo(0.5, 0, 5), yesNo(0.55, 5, 0)),
			-math.Log(0.5*0.45) / 2, (0.25 + 0.3025) / 2, 0.025, 0.525,
		},
		"ties share a bin": {
			setOf(wire.Noul, yesNo(0.75, 5, 15)),
			-0.25*math.Log(0.25) - 0.75*math.Log(0.75), 0.1875, 0, 0,
		},
		"sure and wrong": {setOf(wire.Noul, yesNo(1, 1, 3)), -math.Log(1e-6) / 4, 0.25, 0.25, 0.25},
		"the first option wins a tie": {
			setOf(wire.Choice, answer{[]float64{0.4, 0.4, 0.2}, []int{3, 0, 1}}),
			-0.75*math.Log(0.4) - 0.25*math.Log(0.2), 0.75*0.56 + 0.25*0.96, 0.35, 0.35,
		},
	} {
		m, _ := measure(tt.set, identity(noFold))
		got, want := []float64{m.LogLoss, m.Brier, m.ECEEqualWidth, m.ECEEqualMass}, []float64{tt.logLoss, tt.brier, tt.width, tt.mass}
		if !slices.EqualFunc(got, want, near) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}

	_, rows := measure(setOf(wire.Noul, yesNo(0.3, 1, 1), yesNo(1, 0, 4)), identity(noFold))
	if b := rows[3]; b.Lo != 0.3 || b.Count != 2 || *b.MeanPredicted != 0.3 || *b.Observed != 0.5 || !near(b.CI95[1], math.Sqrt(0.975)) {
		t.Errorf("the bin from 0.3 is %+v", b)
	}
	if rows[9].Count != 4 || rows[2].Observed != nil {
		t.Errorf("the bins are %+v", rows)
	}
}
