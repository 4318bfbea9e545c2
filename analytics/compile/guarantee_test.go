package compile_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/internal/trial"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	delta = 0.05

	// With this many runs, a method that is over alpha in 5% of them stays under
	// mostOver, and one that is in 10% does not.
	shortRuns = 600
	mostOver  = 7.3 // percent
)

func risk(metric string, alpha float64) gate.Target {
	return gate.Target{Kind: "risk", Metric: metric, Alpha: alpha, Delta: delta}
}

func by(t gate.Target, tag string) gate.Target {
	t.By = &gate.By{Tag: tag}
	return t
}

// A method makes a policy, or nil if it refuses.
type method func(testing.TB, compile.Input, gate.Target) *gate.Policy

func certifying(tb testing.TB, in compile.Input, target gate.Target) *gate.Policy {
	tb.Helper()
	r, err := compile.Compile(tb.Context(), in, target)
	return unlessRefused(tb, in, target, r, err)
}

func unlessRefused(tb testing.TB, in compile.Input, target gate.Target, r *compile.Result, err error) *gate.Policy {
	tb.Helper()
	if errors.As(err, new(*compile.InfeasibleError)) || errors.As(err, new(*compile.NotEnoughLabelsError)) {
		return nil
	}
	if err != nil {
		tb.Fatal(err)
	}
	return policyOf(tb, in, target, r)
}

// uncorrected takes every decision for a case of its own.
func uncorrected(tb testing.TB, in compile.Input, target gate.Target) *gate.Policy {
	tb.Helper()
	all := in.Items
	in.Items = &labeled.Set{Type: all.Type}
	for i := range all.Len() {
		in.Items.Add(all.At(i))
	}
	return certifying(tb, in, target)
}

// findings are percentages of an experiment's runs.
type findings struct {
	compiled, over float64
	automated      float64 // the mean, a refusal counting as 0
}

// repeat runs an experiment, which returns a policy's largest true risk and what it automates.
func repeat(t *testing.T, runs int, alpha float64, run func(seed uint64) (risk, automated float64)) (f findings) {
	t.Helper()
	for seed := range uint64(runs) {
		risk, automated := run(seed)
		f.automated += 100 * automated / float64(runs)
		if automated > 0 {
			f.compiled += 100 / float64(runs)
		}
		if risk > alpha {
			f.over += 100 / float64(runs)
		}
	}
	t.Logf("of %d runs at alpha %v, %.1f%% compiled and %.1f%% were over; %.1f%% automated", runs, alpha, f.compiled, f.over, f.automated)
	return f
}

// experiment applies a method to fresh labels of a world, again and again.
func (w *world) experiment(t *testing.T, cases int, target gate.Target, m method) findings {
	t.Helper()
	return w.experimentOf(t, trial.Runs(shortRuns), cases, target, m)
}

func (w *world) experimentOf(t *testing.T, runs, cases int, target gate.Target, m method) findings {
	t.Helper()
	return repeat(t, runs, target.Alpha, func(seed uint64) (risk, automated float64) {
		if policy := m(t, w.draw(seed, cases), target); policy != nil {
			return w.truth(policy, "")
		}
		return 0, 0
	})
}

func (f findings) mustHold(t *testing.T) {
	t.Helper()
	if f.over > mostOver || f.compiled < 50 {
		t.Errorf("want few runs over alpha, and most to compile: %+v", f)
	}
}

func (f findings) mustFail(t *testing.T) {
	t.Helper()
	if f.over <= mostOver {
		t.Errorf("the experiment cannot tell a method that is over alpha too often: %+v", f)
	}
}

func TestGuaranteeHolds(t *testing.T) {
	var (
		overconfident = temper{sharpness: 2}
		twoDecimals   = temper{sharpness: 1.5, hundredths: true}
		mostlyOne     = temper{sharpness: 2, hundredths: true, certain: 0.7}
		beyondClamp   = temper{sharpness: 12}
		budget        = risk("error_budget", 0.1)
	)
	for name, e := range map[string]struct {
		q       *wire.Question
		temper  temper
		target  gate.Target
		repeats repeats
	}{
		"yes or no, overconfident":   {yesOrNo, overconfident, budget, nil},
		"yes or no, two decimals":    {yesOrNo, twoDecimals, risk("false_pass", 0.08), nil},
		"yes or no, beyond 1e-6":     {yesOrNo, beyondClamp, risk("false_pass", 0.08), nil},
		"yes or no, rare":            {yesOrNo, temper{sharpness: 1, rarity: 5}, risk("miss_rate", 0.1), nil},
		"yes or no, cap and costs":   {yesOrNo, overconfident, capped(priced(risk("false_pass", 0.08), 1, 2, 2), 0.3), nil},
		"yes or no, bad cases recur": {yesOrNo, overconfident, risk("miss_rate", 0.06), comeBack(1)},
		"choice, overconfident":      {oneOf4, overconfident, budget, nil},
		"choice, 70% at 1.00":        {oneOf4, mostlyOne, risk("error_budget", 0.12), nil},
		"choice, wrong cases recur":  {oneOf4, overconfident, risk("error_budget", 0.2), comeBack(2)},
		"choice, by option":          {oneOf4, overconfident, by(risk("error_budget", 0.15), ""), nil},
		"score, two decimals":        {levels4, twoDecimals, budget, nil},
		"score, rare":                {levels4, temper{sharpness: 1, rarity: 2}, risk("miss_rate", 0.1), nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(e.q, map[wire.Type]compile.Actions{wire.Noul: highBlocks, wire.Score: twoLevels}[e.q.Type()], e.temper)
			w.repeats = e.repeats
			w.experiment(t, 600, e.target, certifying).mustHold(t)
		})
	}
}

func TestGuaranteeCheckCanFail(t *testing.T) {
	t.Parallel()
	runs := trial.Runs(shortRuns)
	most := int(mostOver / 100 * float64(runs))
	if at5, at10 := stats.BinomialCDF(most, runs, 0.05), stats.BinomialCDF(most, runs, 0.1); at5 < 0.98 || at10 > 0.02 {
		t.Errorf("a method that is 5%% over passes with chance %.3f, and one that is 10%% over with %.3f", at5, at10)
	}
	t.Run("three times the delta", func(t *testing.T) {
		target := risk("error_budget", 0.1)
		target.Delta *= 3
		newWorld(oneOf4, compile.Actions{}, temper{sharpness: 2}).experiment(t, 600, target, certifying).mustFail(t)
	})
	t.Run("no design effect", func(t *testing.T) {
		w := newWorld(oneOf4, compile.Actions{}, temper{sharpness: 2})
		w.repeats = comeBack(2)
		w.experiment(t, 300, risk("error_budget", 0.2), uncorrected).mustFail(t)
	})
}

// A tenant is a world, and how many labels it has.
type tenant struct {
	*world
	tag    string
	labels int
}

// tenants judges a policy by the tenant for which it is worst.
func tenants(t *testing.T, q *wire.Question, target gate.Target, all ...tenant) findings {
	t.Helper()
	return repeat(t, trial.Runs(shortRuns), target.Alpha, func(seed uint64) (worst, automated float64) {
		in, random := input(q, all[0].actions), rand.New(rand.NewPCG(seed, 2))
		for _, one := range all {
			one.addTo(in.Items, random, one.labels, one.tag)
		}
		policy := certifying(t, in, target)
		if policy == nil {
			return 0, 0
		}
		for _, one := range all {
			risk, share := one.truth(policy, one.tag)
			worst = max(worst, risk)
			automated += share * float64(one.labels) / float64(in.Items.Len())
		}
		return worst, automated
	})
}

func TestGuaranteeHoldsForEachTenant(t *testing.T) {
	t.Parallel()
	modest := tenant{newWorld(yesOrNo, highBlocks, temper{sharpness: 1}), "modest", 350}
	brash := tenant{newWorld(yesOrNo, highBlocks, temper{sharpness: 4}), "brash", 200}
	target := risk("miss_rate", 0.1)
	tenants(t, yesOrNo, by(target, "tenant"), modest, brash).mustHold(t)
	tenants(t, yesOrNo, target, modest, brash).mustFail(t)
}

// refitting returns the method of a new series.
func refitting() method {
	var series compile.Series
	return func(tb testing.TB, in compile.Input, target gate.Target) *gate.Policy {
		tb.Helper()
		r, err := compile.Refit(tb.Context(), in, target, &series)
		return unlessRefused(tb, in, target, r, err)
	}
}

// nightly makes a policy for a choice each day, on all the labels so far, and
// keeps whichever automates most.
func (w *world) nightly(t *testing.T, runs, first, daily, days int, target gate.Target, newMethod func() method) findings {
	t.Helper()
	return repeat(t, runs, target.Alpha, func(seed uint64) (worst, automated float64) {
		in, random, m := w.draw(seed, first), rand.New(rand.NewPCG(seed, 3)), newMethod()
		var active *gate.Policy
		for range days + 1 {
			if p := m(t, in, target); p != nil && (active == nil || p.Rules[0].Threshold < active.Rules[0].Threshold) {
				active = p
			}
			w.addTo(in.Items, random, daily, "")
		}
		if active == nil {
			return 0, 0
		}
		return w.truth(active, "")
	})
}

func TestGuaranteeHoldsThroughASeries(t *testing.T) {
	t.Parallel()
	w, target := newWorld(oneOf4, compile.Actions{}, temper{sharpness: 2}), risk("error_budget", 0.12)
	w.nightly(t, trial.Runs(shortRuns), 200, 100, 7, target, refitting).mustHold(t)
	w.nightly(t, trial.Runs(shortRuns), 200, 100, 7, target, func() method { return certifying }).mustFail(t)
}

func TestGuaranteeStarts(t *testing.T) {
	for _, c := range []struct {
		alpha float64
		n     int
		want  []float64
	}{
		{0.01, 2000, []float64{368, 1164}},
		{0.02, 200, []float64{149}},
		{0.02, 500, []float64{236}},
		{0.05, 100, []float64{59}},
		{0.05, 2000, []float64{119, 380, 1178}},
	} {
		if got := compile.Starts(c.alpha, delta, c.n); !slices.Equal(got, c.want) {
			t.Errorf("alpha %v and %d items start at %v, want %v", c.alpha, c.n, got, c.want)
		}
	}
}
