package compile

import (
	"fmt"
	"strings"

	"trimset.dev/trimset/gate"
)

// describe returns the guarantee of a choice, and what its reader should know.
func describe(in *Input, curves []*curve, c choice, target gate.Target) (gate.Guarantee, []string) {
	if target.Kind == costKind {
		return gate.Guarantee{Status: gate.NoGuarantee, Reason: "cost_target", Detail: "The thresholds have the lowest expected cost on the tuning split."}, nil
	}
	g := gate.Guarantee{
		Status: gate.Certified, Method: "ltt-binomial/1", Alpha: target.Alpha, Delta: target.Delta, N: map[string]int{}, Window: new(in.Window),
		Assumptions: append([]string{
			"Future cases are drawn independently from the same traffic as the tuning window.",
			"The same model answers them.",
			"The labels are right.",
		}, in.Assumptions...),
	}
	tested, t := certified(curves, target)
	var claims, meanings, warnings []string
	for i, curve := range tested {
		if c[i].curve == nil {
			warnings = append(warnings, fmt.Sprintf("The %s rule could not be certified and is left out, so those cases are escalated.", curve.rule.ID))
			continue
		}
		g.N[curve.rule.ID] = t.trials(c[i])
		claims, meanings = append(claims, t.claim(curve.rule)), append(meanings, meaning(curve.rule))
	}
	g.Statement = fmt.Sprintf("With confidence %s, %s, on traffic like the tuning window. %s",
		percent(1-target.Delta), strings.Join(claims, ", and "), strings.Join(meanings, " "))

	if len(c) > len(tested) && c[1].curve != nil {
		warnings = append(warnings, fmt.Sprintf("The block rule only keeps escalation under the cap and has no guarantee: %s of its cases in tuning were wrong.",
			percent(float64(c[1].wrong)/float64(c[1].fired))))
	}
	if accept := curves[0]; target.Metric == falsePass && accept.rule.Action == gate.Accept {
		if base := float64(accept.bad) / float64(in.Splits.Tune.Labeled()); target.Alpha >= base {
			warnings = append(warnings, fmt.Sprintf("Alpha is not below the base rate: only %s of cases are bad, so accepting everything would meet this target. "+
				"The metric miss_rate bounds the share of bad cases that are accepted.", percent(base)))
		}
	}
	return g, warnings
}

func (t test) claim(rule gate.Rule) string {
	if t.metric == missRate {
		return fmt.Sprintf("at most %s of the bad cases are accepted", percent(t.alpha))
	}
	return fmt.Sprintf("at most %s of the cases that the %s rule decides are wrong", percent(t.alpha), rule.ID)
}

// meaning says which answer a rule acts on, so that a reader would notice a
// policy that is the wrong way round.
func meaning(rule gate.Rule) string {
	answer := "no"
	switch level, isScore := rule.Scalar.Level(); {
	case rule.Action == gate.Select:
		return "It selects the model's likeliest option."
	case isScore && rule.Op == gate.Below:
		answer = fmt.Sprint("below level ", level, ", counting from 0")
	case isScore:
		answer = fmt.Sprint("level ", level, " or above, counting from 0")
	case rule.Op == gate.AtLeast:
		answer = "yes"
	}
	return fmt.Sprintf("It %ss a case when the answer is %s.", rule.ID, answer)
}
