package phrase_test

import (
	"math"
	"slices"
	"testing"

	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func rule(op gate.Op, threshold float64) gate.Rule {
	return gate.Rule{Action: gate.Accept, Scalar: gate.ScalarP, Op: op, Threshold: threshold}
}

func TestConditionHidesNothingByRounding(t *testing.T) {
	for want, r := range map[string]gate.Rule{
		"P(yes) < 0.1235":             rule(gate.Below, 0.123456),
		"P(yes) < 0.41585":            rule(gate.Below, (0.4158+0.4159)/2),
		"P(yes) < 0.04155":            rule(gate.Below, (0.0415+0.0416)/2),
		"P(yes) ≥ 0.91255":            rule(gate.AtLeast, (0.9125+0.9126)/2),
		"P(yes) < 0.3":                rule(gate.Below, 0.3),
		"P(yes) ≤ 0.3":                rule(gate.Below, math.Nextafter(0.3, 1)),
		"P(yes) > 0.3":                rule(gate.AtLeast, math.Nextafter(0.3, 1)),
		"P(yes) < 0":                  rule(gate.Below, 0),
		"P(yes) ≤ 0":                  rule(gate.Below, math.Nextafter(0, 1)),
		"P(yes) < 1.5e-20":            rule(gate.Below, 1.5e-20),
		"P(yes) < 1":                  rule(gate.Below, 1),
		"P(yes) ≥ 0.99999997":         rule(gate.AtLeast, 0.99999997),
		"P(yes) ≥ 0.9999999999999999": rule(gate.AtLeast, math.Nextafter(1, 0)),
		"never":                       rule(gate.AtLeast, gate.Never),
	} {
		if got := phrase.Condition(&r); got != want {
			t.Errorf("%v reads %q, want %q", r.Threshold, got, want)
		}
	}
}

func TestRulesNumberTheSegments(t *testing.T) {
	perOption := []gate.Rule{{Action: gate.Select, Scalar: gate.ScalarTop, Op: gate.AtLeast, Threshold: 0.8, PerOption: []gate.OptionThreshold{
		{Value: wire.StringLabel("a"), Threshold: gate.Never},
	}}}
	byTenant := &gate.Segments{Tag: "tenant", Values: []gate.Segment{{Value: "x"}}, Rest: []gate.Rule{rule(gate.Below, 0.1)}}
	for _, tt := range []struct {
		policy gate.Policy
		want   []string
	}{
		{
			gate.Policy{Segments: byTenant},
			[]string{`Segment 1, tenant "x": always ESCALATE.`, "Segment 2, any other tenant or none: ACCEPT when P(yes) < 0.1."},
		},
		{
			gate.Policy{Rules: perOption, Target: &gate.Target{By: &gate.By{}}},
			[]string{`Segment 1, option "a": always ESCALATE.`, "Segment 2, any other option: SELECT when P(top option) ≥ 0.8."},
		},
		{gate.Policy{Rules: perOption}, []string{`SELECT never for "a", and P(top option) ≥ 0.8 for the rest.`}},
	} {
		tt.policy.Calibration.Method = gate.Identity
		if got := phrase.Rules(&tt.policy); !slices.Equal(got, append(tt.want, "ESCALATE the rest.")) {
			t.Errorf("got %q, want %q", got, tt.want)
		}
	}
}
