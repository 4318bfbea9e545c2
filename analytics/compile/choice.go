package compile

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"trimset.dev/trimset/gate"
)

// A choice has a cut for each rule, or the zero cut where it leaves one out.
type choice []cut

func (c choice) rules() []gate.Rule {
	rules := []gate.Rule{}
	for _, one := range c {
		if one.curve != nil {
			rule := one.curve.rule
			rule.Threshold = one.threshold
			rules = append(rules, rule)
		}
	}
	return rules
}

// sum adds up the cuts, which is right only if they do not overlap.
func (c choice) sum() (all cut) {
	for _, one := range c {
		all.fired, all.wrong, all.cost = all.fired+one.fired, all.wrong+one.wrong, all.cost+one.cost
	}
	return all
}

// overlaps reports whether some answer could fire both rules. For a score the
// rule that fires below its threshold reads the larger tail, so this one
// comparison serves there too.
func (c choice) overlaps() bool {
	if len(c) < 2 || c[0].curve == nil || c[1].curve == nil {
		return false
	}
	below, above := c[0], c[1]
	if below.curve.rule.Op != gate.Below {
		below, above = above, below
	}
	return below.threshold > above.threshold
}

// combinations returns each way to take one option for each of one or two
// rules without an overlap.
func combinations(options [][]cut) (all []choice) {
	for _, first := range options[0] {
		if len(options) == 1 {
			all = append(all, choice{first})
			continue
		}
		for _, second := range options[1] {
			if c := (choice{first, second}); !c.overlaps() {
				all = append(all, c)
			}
		}
	}
	return all
}

// mayEscalate returns how many of total items the target lets go to a person.
func mayEscalate(total int, t gate.Target) int {
	if t.MaxEscalation == nil {
		return total
	}
	return int(math.Floor(*t.MaxEscalation*float64(total) + 1e-9))
}

// best returns the choice that costs least, or with no costs the one that
// automates most, among those within the cap on escalation.
func best(choices []choice, total int, t gate.Target) (choice, error) {
	most := slices.MaxFunc(choices, func(a, b choice) int { return a.sum().fired - b.sum().fired }).sum().fired
	choices = slices.DeleteFunc(choices, func(c choice) bool { return total-c.sum().fired > mayEscalate(total, t) })
	if len(choices) == 0 {
		least := math.Ceil(1000*float64(total-most)/float64(total)) / 1000
		return nil, &InfeasibleError{Constraint: "max_escalation", Detail: fmt.Sprintf(
			"the thresholds that meet the rest of the target escalate %s of cases or more, and the cap is %s; set max_escalation to %v, or loosen the rest",
			percent(least), percent(*t.MaxEscalation), least)}
	}
	cost := func(all cut) float64 {
		if t.Costs == nil {
			return 0
		}
		return all.cost + t.Costs.Escalation*float64(total-all.fired)
	}
	return slices.MinFunc(choices, func(a, b choice) int {
		x, y := a.sum(), b.sum()
		return cmp.Or(cmp.Compare(cost(x), cost(y)), y.fired-x.fired, x.wrong-y.wrong)
	}), nil
}
