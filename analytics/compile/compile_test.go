package compile_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A run is some yes-or-no answers with one probability, and their labels.
type run struct {
	p               float64
	yes, no, unsure int
}

func tuning(a compile.Actions, runs ...run) compile.Input {
	in := input(yesOrNo, a)
	for _, r := range runs {
		r.addTo(in.Items, "")
	}
	return in
}

func (r run) addTo(items *labeled.Set, tag string) {
	for label, n := range map[int]int{1: r.yes, 0: r.no, labeled.None: r.unsure} {
		for range n {
			items.Append(labeled.Item{P: []float64{r.p}, Label: label, Tag: tag})
		}
	}
}

func spell(rules []gate.Rule) string {
	var parts []string
	for _, r := range rules {
		parts = append(parts, fmt.Sprintf("%s %s %.4g", r.ID, r.Op, r.Threshold))
	}
	return strings.Join(parts, ", ")
}

func capped(t gate.Target, share float64) gate.Target {
	t.MaxEscalation = &share
	return t
}

func priced(t gate.Target, escalation, accept, block float64) gate.Target {
	t.Costs = &gate.Costs{Escalation: escalation, Wrong: map[gate.Action]float64{gate.Accept: accept, gate.Block: block}}
	return t
}

func TestRules(t *testing.T) {
	usual := []run{{0, 0, 1000, 0}, {0.1, 10, 990, 0}, {0.4, 200, 300, 0}, {0.6, 300, 200, 0}, {0.9, 995, 5, 0}}
	budget, pass := risk("error_budget", 0.02), risk("false_pass", 0.02)
	for name, c := range map[string]struct {
		in     compile.Input
		target gate.Target
		rules  string
		says   string // in the statement or a warning
	}{
		"is it fraud":            {tuning(highBlocks, usual...), budget, "accept lt 0.25, block ge 0.75", "It accepts when P(yes) is below 0.25. It blocks when P(yes) is at least 0.75."},
		"is it safe":             {tuning(compile.Actions{HighMeans: "accept"}, usual...), budget, "accept ge 0.75, block lt 0.25", "It accepts when P(yes) is at least 0.75. It blocks when P(yes) is below 0.25."},
		"false pass alone":       {tuning(highBlocks, usual...), pass, "accept lt 0.25", "With confidence 95%, at most 2% of the cases that the accept rule"},
		"the cap blocks least":   {tuning(highBlocks, usual...), capped(pass, 0.2), "accept lt 0.25, block ge 0.5", "block rule only keeps escalation"},
		"a cap that is met":      {tuning(highBlocks, usual...), capped(pass, 0.5), "accept lt 0.25", ""},
		"never sure":             {tuning(highBlocks, run{no: 1000}), gate.Target{Kind: "risk", Metric: "false_pass", Alpha: 0.02, Delta: 1e-7}, "accept lt 4.941e-324", "With confidence 99.99999%,"},
		"miss rate":              {tuning(highBlocks, usual...), risk("miss_rate", 0.2), "accept lt 0.5", "at most 20% of the bad cases are accepted"},
		"costs among certified":  {tuning(highBlocks, usual...), priced(budget, 1, 1000, 1), "accept lt 0.05, block ge 0.75", ""},
		"cost alone":             {tuning(highBlocks, usual...), priced(gate.Target{Kind: "cost"}, 1, 2, 1000), "accept lt 0.5", ""},
		"an overlap is settled":  {tuning(highBlocks, usual...), risk("error_budget", 0.3), "accept lt 0.5, block ge 0.5", ""},
		"a failed rule is named": {tuning(highBlocks, usual[:4]...), budget, "accept lt 0.25", "block rule could not be certified"},
		"no label is wrong":      {tuning(highBlocks, usual[0], run{0.1, 0, 900, 100}), pass, "accept lt 0.05", ""},
		"a later start goes on":  {tuning(highBlocks, usual[0], run{0.1, 40, 0, 0}, run{0.2, 0, 9000, 0}), pass, "accept lt 0.2", "not below the base rate"},
		"a failure ends testing": {tuning(highBlocks, run{0, 0, 7000, 0}, run{0.1, 140, 0, 0}, run{0.2, 0, 3000, 0}), pass, "accept lt 0.05", ""},
	} {
		r, err := compile.Compile(t.Context(), c.in, c.target)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if said := r.Guarantee.Statement + strings.Join(r.Warnings, " "); spell(r.Rules) != c.rules || !strings.Contains(said, c.says) {
			t.Errorf("%s: got %s, want %s\nIt says: %s", name, spell(r.Rules), c.rules, said)
		}
		if (r.Guarantee.Status == gate.Certified) != (c.target.Kind == "risk") {
			t.Errorf("%s: the guarantee is %+v", name, r.Guarantee)
		}
	}
}

func TestTheFewestLabels(t *testing.T) {
	for alpha, least := range map[float64]int{0.01: 299, 0.02: 149, 0.05: 59} {
		if _, err := compile.Compile(t.Context(), tuning(highBlocks, run{no: least}), risk("false_pass", alpha)); err != nil {
			t.Errorf("%d items at alpha %v: %v", least, alpha, err)
		}
		for _, have := range []int{0, 1, 20, least - 1} {
			_, err := compile.Compile(t.Context(), tuning(highBlocks, run{no: have}), risk("false_pass", alpha))
			if few, ok := errors.AsType[*compile.NotEnoughLabelsError](err); !ok || few.Have != have || few.Need != least {
				t.Errorf("%d items at alpha %v: %v", have, alpha, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	pass := risk("false_pass", 0.02)
	score := compile.Input{Question: levels4, Actions: compile.Actions{AcceptBelowLevel: new(1)}}
	for want, c := range map[string]struct {
		in     compile.Input
		target gate.Target
	}{
		"about 915 labels":                               {tuning(highBlocks, run{0, 0, 100, 0}, run{0.5, 200, 200, 0}), pass},
		"about 2980 labels":                              {tuning(highBlocks, run{0, 0, 95, 0}, run{0.9, 5, 0, 0}), risk("miss_rate", 0.02)},
		"12% (alpha 0.12) can be certified":              {tuning(highBlocks, run{0.1, 100, 900, 0}), pass},
		"try another model":                              {tuning(highBlocks, run{0.1, 500, 500, 0}), pass},
		"300 of the 1000 decisions":                      {tuning(highBlocks, run{0.1, 0, 700, 300}), pass},
		"set max_escalation to 0.5":                      {tuning(highBlocks, run{0, 0, 1000, 0}, run{0.5, 500, 500, 0}), capped(risk("error_budget", 0.02), 0.1)},
		"for confidence 95% it is 5%":                    {tuning(highBlocks), gate.Target{Kind: "risk", Metric: "false_pass", Alpha: 0.02, Delta: 0.95}},
		"alpha 1e-300 with delta 0.05 takes more labels": {tuning(highBlocks), risk("false_pass", 1e-300)},
		"alpha 1.6e-06 with delta":                       {tuning(highBlocks), risk("error_budget", 1.6e-6)},
		"with delta 1e-300 takes":                        {tuning(highBlocks), gate.Target{Kind: "risk", Metric: "false_pass", Alpha: 1e-4, Delta: 1e-300}},
		`by "option" is for a choice`:                    {tuning(highBlocks), by(pass, "")},
		"whose options do not vary":                      {compile.Input{Question: oneOf4.Family()}, by(pass, "")},
		"at least 149 labels, which is 139 more. If the error rates seen so far hold, no number": {tuning(highBlocks, run{0.1, 1, 9, 0}), pass},
		"escalate 20% of cases or more":  {tuning(highBlocks, run{0, 0, 600, 0}, run{0.3, 60, 140, 0}, run{0.9, 200, 0, 0}), capped(pass, 0.1)},
		"actions.high_means first":       {tuning(compile.Actions{}), pass},
		"actions.block_from_level first": {score, capped(pass, 0.1)},
		"use the metric error_budget":    {compile.Input{Question: oneOf4}, risk("miss_rate", 0.1)},
		"say what a wrong SELECT costs":  {compile.Input{Question: oneOf4}, priced(pass, 2, 1, 1)},
		"2% takes at least 149 labels":   {tuning(highBlocks), pass},
	} {
		if _, err := compile.Compile(t.Context(), c.in, c.target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARefusalsAdviceWorks(t *testing.T) {
	t.Parallel()
	w := newWorld(oneOf4, compile.Actions{}, temper{sharpness: 2})
	t.Run("with no error among the surest", func(t *testing.T) { followAdvice(t, w.draw(3, 250), risk("error_budget", 0.03)) })
	t.Run("with errors throughout", func(t *testing.T) {
		sure := []float64{1, 0, 0, 0}
		followAdvice(t, batches(oneOf4, w.actions, batch{sure, 0, 194}, batch{sure, 1, 6}), risk("error_budget", 0.05))
	})
}

func followAdvice(t *testing.T, in compile.Input, target gate.Target) {
	t.Helper()
	_, err := compile.Compile(t.Context(), in, target)
	few, ok := errors.AsType[*compile.NotEnoughLabelsError](err)
	if !ok {
		t.Fatal(err)
	}

	var alpha, automated float64
	_, offer, _ := strings.Cut(few.Detail, "(alpha ")
	if _, err := fmt.Sscanf(offer, "%g) can be certified, and would automate about %g", &alpha, &automated); err != nil {
		t.Fatal(err)
	}
	if got := compiled(t, in, risk("error_budget", alpha)).Metrics.Tune.Automated; math.Abs(100*got-automated) > 0.5 {
		t.Errorf("alpha %v automates %v, but: %v", alpha, got, few)
	}
	for tighter := alpha - 0.001; tighter > target.Alpha; tighter -= 0.001 {
		if certifying(t, in, risk("error_budget", tighter)) != nil {
			t.Errorf("alpha %v passes too, but: %v", tighter, few)
		}
	}

	// The error rates seen so far hold in a world that is the sample itself.
	seen := &world{question: oneOf4}
	for i := range in.Items.Len() {
		it, chances := in.Items.Item(i), make([]float64, 4)
		chances[it.Label] = 1
		seen.answers = append(seen.answers, it.P)
		seen.chances = append(seen.chances, chances)
	}
	passing := func(labels int) (share float64) {
		const runs = 100
		for seed := range uint64(runs) {
			if certifying(t, seen.draw(seed, labels), target) != nil {
				share += 1.0 / runs
			}
		}
		return share
	}
	if with, short := passing(few.Need), passing(few.Need*3/4); with < 0.72 || short > 0.8 {
		t.Errorf("%.2f pass with the labels asked for, and %.2f with a quarter fewer: %v", with, short, few)
	}
}

func TestACancelledContextEndsTheWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	in, target := tuning(highBlocks, run{no: 200}), risk("false_pass", 0.05)
	policy := compiled(t, in, target)
	_, compiling := compile.Compile(ctx, in, target)
	_, refitting := compile.Refit(ctx, in, target, new(compile.Series))
	_, recertifying := compile.Recertifies(ctx, in, policy)
	_, simulating := compile.Simulate(ctx, in, [][]gate.Rule{policy.Rules}, nil)
	for i, err := range []error{compiling, refitting, recertifying, simulating} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}

func TestOnlyHeldOutItemsAreEvaluated(t *testing.T) {
	in := tuning(highBlocks, run{0.1, 0, 250, 0}, run{0.9, 250, 0, 0})
	if m := compiled(t, in, risk("error_budget", 0.05)).Metrics; m.Tune.N != 500 || m.Eval.N != 0 {
		t.Errorf("with nothing held out: %+v", m)
	}
	in.Eval = tuning(highBlocks, run{0.1, 1, 9, 0}).Items
	if m := compiled(t, in, priced(gate.Target{Kind: "cost"}, 1, 20, 20)).Metrics.Eval; m.N != 10 || *m.MissRate != 1 || *m.ExpectedCostPer1000 != 2000 {
		t.Errorf("with ten held out: %+v", m)
	}
}

func TestSimulate(t *testing.T) {
	in := tuning(highBlocks, run{0.1, 2, 96, 2}, run{0.5, 50, 50, 0}, run{0.9, 48, 2, 0})
	rules := []gate.Rule{
		{ID: "accept", Action: gate.Accept, Scalar: gate.ScalarP, Op: gate.Below, Threshold: 0.2},
		{ID: "block", Action: gate.Block, Scalar: gate.ScalarP, Op: gate.AtLeast, Threshold: 0.9},
	}
	rows, err := compile.Simulate(t.Context(), in, [][]gate.Rule{rules}, priced(gate.Target{}, 1, 100, 10).Costs)
	if err != nil {
		t.Fatal(err)
	}
	m := rows[0].Metrics
	got := fmt.Sprint(m.N, m.Automated, m.Escalated, *m.Rules["accept"].Rate, m.Rules["accept"].Unlabeled, m.Rules["block"].Wrong, *m.MissRate, *m.ExpectedCostPer1000)
	if want := fmt.Sprint(250, 0.6, 0.4, 0.04, 2, 2, 4.0/102, 2080); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	rules[0].Scalar = gate.Tail(3)
	if _, err := compile.Simulate(t.Context(), in, [][]gate.Rule{rules}, nil); err == nil {
		t.Error("a tail was read of a yes or no")
	}

	for q, actions := range map[*wire.Question]compile.Actions{yesOrNo: {HighMeans: "accept"}, oneOf4: {}, levels4: twoLevels} {
		in, costs := newWorld(q, actions, temper{sharpness: 1}).draw(1, 2000), priced(gate.Target{}, 1, 100, 10).Costs
		rows, err := compile.Simulate(t.Context(), in, nil, costs)
		if err != nil || len(rows) != 50 {
			t.Fatalf("a grid for a %s has %d rows, %v", q.Type(), len(rows), err)
		}
		for i := 1; i < len(rows); i++ {
			if rows[i].Metrics.Automated <= rows[i-1].Metrics.Automated {
				t.Errorf("row %d of the grid for a %s automates no more than the one before", i, q.Type())
			}
			if alone, err := compile.Simulate(t.Context(), in, [][]gate.Rule{rows[i].Rules}, costs); err != nil || !reflect.DeepEqual(alone[0], rows[i]) {
				t.Errorf("row %d of the grid for a %s is %+v, and by itself %+v, %v", i, q.Type(), rows[i], alone, err)
			}
		}
	}
}
