package compile_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// verdict is the gate's action on an answer as the model gave it.
func verdict(p *gate.Policy, q *wire.Question, tag string, raw ...float64) gate.Action {
	calibrated, _ := p.Calibration.Append(nil, p.Type, raw)
	return p.ApplyFor(tag, q, calibrated).Action
}

// fitted gives the input the fit that the product would make.
func fitted(t *testing.T, in compile.Input) compile.Input {
	t.Helper()
	splits, random := labeled.NewSplits(in.Items.Type), rand.New(rand.NewPCG(1, 1))
	for i := range in.Items.Len() {
		splits.For(random.Float64()).Append(in.Items.Item(i))
	}
	fit, err := calibrate.Fit(splits, false)
	if err != nil {
		t.Fatal(err)
	}
	in.Fit = fit.Calibration
	return in
}

func withMaps(in compile.Input, own, fit gate.Calibration) compile.Input {
	in.Calibration, in.Fit = own, fit
	return in
}

func TestWhereAYesOrNoRuleStops(t *testing.T) {
	var (
		allNo    = tuning(highBlocks, run{0.01, 0, 700, 0}, run{0.3, 0, 300, 0})
		rare     = tuning(highBlocks, run{0.01, 0, 900, 0}, run{0.3, 2, 60, 0}, run{0.45, 3, 10, 0}, run{0.99, 25, 0, 0})
		timid    = tuning(highBlocks, run{0.01, 0, 970, 0}, run{0.2, 30, 0, 0})
		apart    = tuning(highBlocks, run{0.1, 0, 500, 0}, run{0.7, 500, 0, 0})
		nearZero = tuning(highBlocks, run{1e-30, 0, 400, 0}, run{1e-15, 600, 0, 0})
		nearOne  = tuning(compile.Actions{HighMeans: "accept"}, run{1 - 1e-8, 500, 0, 0}, run{1 - 5e-8, 400, 100, 0})
		adjacent = tuning(highBlocks, run{1 - 0x1p-53, 0, 500, 0}, run{1, 500, 0, 0})

		wary      = gate.Calibration{Method: gate.Platt, A: -1, B: -0.5} // even at P(yes) = 0.3775
		neverYes  = gate.Calibration{Method: gate.Platt, A: -0.01, B: 4}
		softening = gate.Calibration{Method: gate.Temperature, Temperature: 3}
	)
	const accept, block, escalate = gate.Accept, gate.Block, gate.Escalate
	for name, c := range map[string]struct {
		in       compile.Input
		verdicts map[float64]gate.Action
		says     string
	}{
		"at the least sure item":         {fitted(t, allNo), map[float64]gate.Action{0.3: accept, 0.3000001: escalate, 0.999: escalate}, "It accepts when P(yes) is at most 0.3."},
		"in the gap, where the fit says": {rare, map[float64]gate.Action{0.45: accept, 0.51: escalate}, "below 0.5."},
		"where the fit turns early":      {withMaps(rare, identity, wary), map[float64]gate.Action{0.3: accept, 0.45: escalate}, "below 0.375."},
		"though the fit never turns":     {withMaps(timid, identity, neverYes), map[float64]gate.Action{0.105: accept, 0.2: escalate}, "at most 0.105."},
		"each rule on its own side":      {apart, map[float64]gate.Action{0.39: accept, 0.45: escalate, 0.5: block}, "It blocks when P(yes) is at least 0.5."},
		"between 1e-30 and 1e-15":        {fitted(t, nearZero), map[float64]gate.Action{1e-30: accept, 1e-15: block}, "below 5e-16."},
		"just short of 1":                {fitted(t, nearOne), map[float64]gate.Action{1 - 1e-8: accept, 1 - 5e-8: escalate}, "at least 0.99999997."},
		"between adjacent floats":        {fitted(t, adjacent), map[float64]gate.Action{1 - 0x1p-53: accept, 1: block}, "at most 0.9999999999999999."},
		"through a named fit":            {withMaps(rare, wary, wary), map[float64]gate.Action{0.3: accept, 0.45: escalate}, "below 0.3721."},
		"at the end, through a map":      {withMaps(allNo, softening, softening), map[float64]gate.Action{0.3: accept, 0.3000001: escalate}, "at most 0.3."},
	} {
		t.Run(name, func(t *testing.T) {
			policy := compiled(t, c.in, risk("error_budget", 0.05))
			for p, want := range c.verdicts {
				if got := verdict(policy, yesOrNo, "", p); got != want {
					t.Errorf("%v gets %s, want %s", p, got, want)
				}
			}
			if !strings.Contains(policy.Guarantee.Statement, c.says) {
				t.Errorf("it says %q, want %q", policy.Guarantee.Statement, c.says)
			}
		})
	}

	// The map gives both the same value, so nothing can part them.
	if p := certifying(t, withMaps(nearZero, softening, softening), risk("error_budget", 0.05)); p != nil {
		t.Errorf("certified through a map: %s", p.Guarantee.Statement)
	}
}

// A batch is some equal answers to a choice or a score, and their label.
type batch struct {
	p        []float64
	label, n int
}

func batches(q *wire.Question, a compile.Actions, all ...batch) compile.Input {
	in := input(q, a)
	for _, b := range all {
		p, _ := identity.Append(nil, q.Type(), b.p)
		for range b.n {
			in.Items.Add(p, b.label)
		}
	}
	return in
}

func TestWhereAChoiceOrAScoreStops(t *testing.T) {
	var (
		surest, sure  = []float64{1 - 1e-12, 1e-12, 0, 0}, []float64{1 - 1e-9, 1e-9, 0, 0}
		offByRounding = []float64{0.7003, 0.1, 0.1, 0.1}
		safest, safe  = []float64{1, 0, 1e-30, 0}, []float64{1, 0, 1e-15, 0}
		low, spread   = []float64{0.97, 0.01, 0.01, 0.01}, []float64{0.7, 0, 0.15, 0.15}
		softening     = gate.Calibration{Method: gate.Temperature, Temperature: 3}
		flat          = gate.Calibration{Method: gate.Temperature, Temperature: 100}
	)
	score := batches(levels4, twoLevels, batch{low, 0, 500}, batch{spread, 0, 500})
	for name, c := range map[string]struct {
		in               compile.Input
		decided, refused []float64
		says             string
	}{
		"beyond 1e-6":        {batches(oneOf4, compile.Actions{}, batch{surest, 0, 500}, batch{sure, 1, 500}), surest, sure, "at least 0.9999999994995."},
		"at the gate's bits": {batches(oneOf4, compile.Actions{}, batch{offByRounding, 0, 500}), offByRounding, []float64{0.7, 0.1, 0.1, 0.1}, "at least 0.7001."},
		"through a map": {
			withMaps(batches(oneOf4, compile.Actions{}, batch{low, 0, 500}, batch{spread, 1, 500}), softening, softening), low, spread,
			"once calibrated (in the sample, the model's own was then 0.97 or more)",
		},
		"at the least sure tail":    {score, spread, []float64{0.69, 0, 0.16, 0.15}, "It accepts when P(level 2 or above, counting from 0) is at most 0.3."},
		"where a fitted tail turns": {withMaps(score, identity, softening), low, spread, "below 0.16."},
		"tails that no map can part": {
			withMaps(batches(levels4, compile.Actions{AcceptBelowLevel: new(1)}, batch{safest, 0, 500}, batch{safe, 2, 500}), identity, flat), safest, safe, "below 5e-16.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			policy := compiled(t, c.in, risk("false_pass", 0.05))
			if a, b := verdict(policy, c.in.Question, "", c.decided...), verdict(policy, c.in.Question, "", c.refused...); a == gate.Escalate || b != gate.Escalate {
				t.Errorf("the verdicts are %s and %s", a, b)
			}
			if !strings.Contains(policy.Guarantee.Statement, c.says) {
				t.Errorf("it says %q, want %q", policy.Guarantee.Statement, c.says)
			}
		})
	}
}

// demoFraud returns the demo's answers to "Is this refund fraud?", of which 4% are.
func demoFraud(t *testing.T, n int) *world {
	t.Helper()
	model, err := mock.New(mock.Settings{Miscalibration: 1})
	if err != nil {
		t.Fatal(err)
	}
	w, handler := &world{question: yesOrNo, actions: highBlocks}, model.Handler()
	for i := range n {
		c, recorder := traffic.Uses[0].Case(7, i), httptest.NewRecorder()
		handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, traffic.Path, bytes.NewReader(c.Request)))
		var reply wire.Reply
		if err := reply.Read(wire.SystemOne, recorder.Body.Bytes(), []wire.Asked{{Name: "fraud", Question: yesOrNo}}); err != nil {
			t.Fatal(err)
		}
		chances := []float64{1, 0}
		if fraud, _ := c.Labels[0].Bool(); fraud {
			chances = []float64{0, 1}
		}
		w.answers = append(w.answers, reply.Answers[0].Probabilities)
		w.chances = append(w.chances, chances)
	}
	return w
}

// Accepting everything would meet the target, and with a few hundred labels
// the fit sees a fraud or two, or none.
func TestRareFraudIsNotAcceptedWholesale(t *testing.T) {
	t.Parallel()
	w := demoFraud(t, 4000)
	for _, labels := range []int{300, 1000, 3000} {
		var worst, automated float64
		const runs = 30
		for seed := range uint64(runs) {
			policy := certifying(t, fitted(t, w.draw(seed, labels)), risk("error_budget", 0.05))
			if policy == nil {
				continue
			}
			policy.Target.Metric = "miss_rate"
			missed, share := w.truth(policy, "")
			worst = max(worst, missed)
			automated += share / runs
		}
		report := fmt.Sprintf("%d labels automate %.1f%%, and accept at worst %.0f%% of the fraud", labels, 100*automated, 100*worst)
		t.Log(report)
		if worst > 0.5 || automated < 0.9 {
			t.Error(report)
		}
	}
}
