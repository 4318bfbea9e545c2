package compile_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/internal/trial"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func risk(metric string, alpha float64) gate.Target {
	return gate.Target{Kind: "risk", Metric: metric, Alpha: alpha, Delta: 0.05}
}

// A compiler returns rules and the ids of those that it vouches for, or no rules.
type compiler func(compile.Input, gate.Target) (rules []gate.Rule, vouched map[string]int)

func certifying(in compile.Input, target gate.Target) ([]gate.Rule, map[string]int) {
	r, err := compile.Compile(context.Background(), in, target)
	if err != nil {
		return nil, nil
	}
	return r.Rules, r.Guarantee.N
}

// bestLooking takes the loosest thresholds whose error in tuning is within alpha.
func bestLooking(in compile.Input, target gate.Target) (rules []gate.Rule, vouched map[string]int) {
	rows, _ := compile.Simulate(context.Background(), in, nil, nil)
	for _, row := range rows {
		if m := row.Metrics.Rules[row.Rules[0].ID]; m.Rate != nil && *m.Rate <= target.Alpha {
			rules, vouched = row.Rules[:1], map[string]int{row.Rules[0].ID: m.Fired}
		}
	}
	return rules, vouched
}

// An experiment's outcome, over all seeds.
type findings struct {
	runs, compiled, violated int
	automated                float64 // the mean, a refusal counting as 0
}

// holds allows three standard errors of sampling.
func (f findings) holds(delta float64) bool {
	n := float64(f.runs)
	return float64(f.violated) <= n*delta+3*math.Sqrt(n*delta*(1-delta))
}

func experiment(t *testing.T, w *world, labels, runs int, target gate.Target, c compiler) findings {
	t.Helper()
	f := findings{runs: runs}
	for seed := range uint64(runs) {
		in := w.draw(seed, labels)
		rules, vouched := c(in, target)
		if rules == nil {
			continue
		}
		risks, automated := w.truth(rules, in.Calibration, target.Metric)
		f.compiled++
		f.automated += automated / float64(runs)
		for id := range vouched {
			if risks[id] > target.Alpha {
				f.violated++
				break
			}
		}
	}
	t.Logf("%d runs, %d compiled, %d over alpha %v, %.1f%% automated", runs, f.compiled, f.violated, target.Alpha, 100*f.automated)
	return f
}

func TestTheGuaranteeHolds(t *testing.T) {
	tempers := map[string]temper{
		"overconfident": {sharpness: 2},
		"two decimals":  {sharpness: 1.5, hundredths: true},
		"70% at 1.00":   {sharpness: 2, hundredths: true, certain: 0.7},
		"rare":          {sharpness: 1, rarity: 8},
	}
	for name, m := range tempers {
		for _, q := range []*wire.Question{yesOrNo, oneOf4, levels4} {
			t.Run(string(q.Type())+"/"+name, func(t *testing.T) {
				t.Parallel()
				actions, target := map[wire.Type]compile.Actions{wire.Noul: highBlocks, wire.Score: twoLevels}[q.Type()], risk("error_budget", 0.06)
				switch {
				case m.rarity > 0 && q.Type() == wire.Choice:
					target.Alpha = 0.02
				case m.rarity > 0:
					target, m.rarity = risk("miss_rate", 0.1), m.rarity/float64(max(q.Len()-2, 1))
				case m.certain > 0: // a little above the error of the answers at 1.00, which no threshold can split
					target.Alpha = map[wire.Type]float64{wire.Noul: 0.08, wire.Choice: 0.1, wire.Score: 0.1}[q.Type()]
				case m.hundredths && q.Type() != wire.Choice:
					target = risk("false_pass", 0.04)
				}
				f := experiment(t, newWorld(q, actions, m), 3000, trial.Runs(20), target, certifying)
				if !f.holds(target.Delta) || f.compiled < f.runs/2 {
					t.Errorf("want few runs over alpha, and most to compile: %+v", f)
				}
			})
		}
	}
}

func TestTheBestLookingThresholdFails(t *testing.T) {
	t.Parallel()
	target := risk("error_budget", 0.05)
	if f := experiment(t, newWorld(oneOf4, compile.Actions{}, temper{sharpness: 2}), 1500, trial.Runs(40), target, bestLooking); f.holds(target.Delta) {
		t.Errorf("the experiment cannot tell a compiler with no guarantee: %+v", f)
	}
}

func TestAutomationOnRealAnswers(t *testing.T) {
	t.Parallel()
	w := &world{question: question(`{"options":["0","1","2","3","4","5","6","7","8","9"]}`)}
	for _, a := range trial.RealAnswers(t) {
		chances := make([]float64, len(a.P))
		chances[a.Label] = 1
		w.answers, w.chances = append(w.answers, a.P), append(w.chances, chances)
	}
	for alpha, least := range map[float64]float64{0.01: 0.68, 0.02: 0.825} {
		if f := experiment(t, w, 2000, trial.Runs(60), risk("error_budget", alpha), certifying); !f.holds(0.05) || f.automated < least {
			t.Errorf("at alpha %v, want %v automated: %+v", alpha, least, f)
		}
	}
}

// BenchmarkFitAndCompile is the part after the sample has been loaded.
func BenchmarkFitAndCompile(b *testing.B) {
	in := newWorld(oneOf4, compile.Actions{}, temper{sharpness: 2}).draw(rand.Uint64(), 1_000_000)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := compile.Compile(context.Background(), in, risk("error_budget", 0.02)); err != nil {
			b.Fatal(err)
		}
	}
}
