package compile_test

import (
	"testing"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func rule(action gate.Action, scalar gate.Scalar, op gate.Op, threshold float64) gate.Rule {
	return gate.Rule{Action: action, Scalar: scalar, Op: op, Threshold: threshold}
}

func accepting(below float64) gate.Rule { return rule(gate.Accept, gate.ScalarP, gate.Below, below) }
func blocking(from float64) gate.Rule   { return rule(gate.Block, gate.ScalarP, gate.AtLeast, from) }

func TestRecertifies(t *testing.T) {
	old := func(metric string, c gate.Calibration, rules ...gate.Rule) *gate.Policy {
		return &gate.Policy{Calibration: c, Rules: rules, Target: new(risk(metric, 0.05)), Guarantee: gate.Guarantee{Status: gate.Certified}}
	}
	var (
		usual     = tuning(highBlocks, run{0.1, 10, 990, 0}, run{0.3, 200, 300, 0}, run{0.9, 995, 5, 0})
		allNo     = tuning(highBlocks, run{0.3, 0, 1000, 0})
		rare      = tuning(highBlocks, run{0.1, 0, 980, 0}, run{0.9, 15, 0, 0}, run{0.99, 5, 0, 0})
		backwards = tuning(compile.Actions{HighMeans: "accept"}, run{0.1, 0, 1000, 0}, run{0.9, 1000, 0, 0})
		sure      = []batch{{[]float64{0.95, 0.05}, 0, 500}, {[]float64{0.6, 0.4}, 1, 500}}
		selecting = old("error_budget", identity, rule(gate.Select, gate.ScalarTop, gate.AtLeast, 0.8))
		softening = gate.Calibration{Method: gate.Temperature, Temperature: 3} // takes 0.1 to 0.325, and 0.3 to 0.43
	)
	for name, c := range map[string]struct {
		in     compile.Input
		policy *gate.Policy
		want   bool
	}{
		"both rules":                  {usual, old("error_budget", identity, accepting(0.12), blocking(0.8)), true},
		"on its own map":              {usual, old("false_pass", softening, accepting(0.4)), true},
		"too many errors":             {usual, old("false_pass", identity, accepting(0.4)), false},
		"one rule of two fails":       {usual, old("error_budget", identity, accepting(0.12), blocking(0.2)), false},
		"a block rule for the cap":    {usual, old("false_pass", identity, accepting(0.12), blocking(0.2)), true},
		"past the least sure item":    {allNo, old("false_pass", identity, accepting(0.45)), false},
		"where fraud is likelier":     {rare, old("false_pass", identity, accepting(0.95)), false},
		"in a gap, past the fit":      {rare, old("false_pass", identity, accepting(0.7)), false},
		"against the actions":         {backwards, old("false_pass", identity, accepting(0.4)), false},
		"with no labels left":         {tuning(highBlocks), old("false_pass", identity, accepting(0.4)), false},
		"a choice":                    {batches(oneOf4, compile.Actions{}, sure...), selecting, true},
		"a family of any list length": {batches(oneOf4.Family(), compile.Actions{}, sure...), selecting, false},
	} {
		if got, err := compile.Recertifies(t.Context(), c.in, c.policy); err != nil || got != c.want {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestAgrees(t *testing.T) {
	var (
		fraud   = &gate.Policy{Rules: []gate.Rule{accepting(0.1), blocking(0.9)}}
		tenants = &gate.Policy{Segments: &gate.Segments{Values: []gate.Segment{{Value: "a", Rules: fraud.Rules}}}}
		rest    = &gate.Policy{Segments: &gate.Segments{Rest: fraud.Rules[1:]}}
		score   = &gate.Policy{Rules: []gate.Rule{rule(gate.Accept, gate.Tail(2), gate.Below, 0.1), rule(gate.Block, gate.Tail(3), gate.AtLeast, 0.9)}}
		a, b    = wire.StringLabel("a"), wire.StringLabel("b")
		choice  = &gate.Policy{OptionActions: []wire.Label{a, b}}
		safe    = compile.Actions{HighMeans: "accept"}
	)
	for name, c := range map[string]struct {
		policy  *gate.Policy
		q       *wire.Question
		actions compile.Actions
		want    bool
	}{
		"the same way":        {tenants, yesOrNo, highBlocks, true},
		"no way is set":       {fraud, yesOrNo, compile.Actions{}, true},
		"the other way":       {fraud, yesOrNo, safe, false},
		"in a segment":        {tenants, yesOrNo, safe, false},
		"in the rest":         {rest, yesOrNo, safe, false},
		"the same levels":     {score, levels4, twoLevels, true},
		"another block level": {score, levels4, compile.Actions{AcceptBelowLevel: new(2), BlockFromLevel: new(2)}, false},
		"the same options":    {choice, oneOf4, compile.Actions{BlockOptions: []wire.Label{b, a}}, true},
		"fewer options":       {choice, oneOf4, compile.Actions{BlockOptions: []wire.Label{a}}, false},
		"more options":        {&gate.Policy{}, oneOf4, compile.Actions{BlockOptions: []wire.Label{a}}, false},
	} {
		if got := compile.Agrees(c.policy, c.q, c.actions); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
