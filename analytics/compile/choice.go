package compile

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"trimset.dev/trimset/gate"
)

// A choice has a cut for each rule, or the zero cut where it leaves one out.
type choice [2]cut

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

// fired is right only if the cuts do not overlap.
func (c choice) fired() int { return int(c[0].fired + c[1].fired) }

// overlaps reports whether some answer could fire both rules. The second would
// then decide only a part of what it was tested on. For a score the rule that
// fires below its threshold reads the larger tail, so this one comparison serves
// there too.
func (c choice) overlaps() bool {
	return c[0].curve != nil && c[1].curve != nil && c[0].curve.looser(c[0].threshold, c[1].threshold)
}

// cost is the price of what the choice does to total items.
func (c choice) cost(total int, costs *gate.Costs) float64 {
	if costs == nil {
		return 0
	}
	sum := costs.Escalation * float64(total-c.fired())
	for _, one := range c {
		if one.curve != nil {
			sum += one.cost(one.curve.rule.Action, costs)
		}
	}
	return sum
}

// A menu is what one segment's rules may be.
type menu struct {
	total       int
	cuts        [2][]cut // by rule, strictest first
	uncertified *curve   // of a block rule that only keeps escalation under the cap
}

// best returns the choice that costs least, or with no costs the one that
// automates most, among those that come closest to a cap on escalation.
func (m menu) best(maxEscalation float64, costs *gate.Costs) choice {
	mustFire := m.total - mayEscalate(m.total, maxEscalation)
	var best choice
	var bestCost float64
	found := false
	consider := func(c choice) {
		cost := c.cost(m.total, costs)
		if !found || cmp.Or(
			min(best.fired(), mustFire)-min(c.fired(), mustFire),
			cmp.Compare(cost, bestCost),
			best.fired()-c.fired(),
			int(c[0].wrong+c[1].wrong-best[0].wrong-best[1].wrong),
		) < 0 {
			best, bestCost, found = c, cost, true
		}
	}

	if m.uncertified != nil {
		accepts := m.cuts[0]
		if costs == nil { // blocking more is no gain, so accept all that may be
			accepts = accepts[max(len(accepts)-1, 0):]
		}
		for _, accept := range accepts {
			consider(choice{accept, leastBlocking(accept, m.uncertified, mustFire)})
		}
		return best
	}
	for _, first := range m.cuts[0] {
		for _, second := range m.cuts[1] {
			if c := (choice{first, second}); !c.overlaps() {
				consider(c)
			}
		}
	}
	if found {
		return best
	}
	// There is one rule, or even the strictest two overlap and one has to go.
	for i, cuts := range m.cuts {
		for _, one := range cuts {
			var alone choice
			alone[i] = one
			consider(alone)
		}
	}
	return best
}

// leastBlocking returns the cut with which the two rules fire on mustFire
// items. Where none may, it returns the one that comes closest.
func leastBlocking(accept cut, block *curve, mustFire int) cut {
	allowed := sort.Search(len(block.ends), func(i int) bool {
		c, ok := block.cut(i).stopped()
		return !ok || choice{accept, c}.overlaps()
	})
	excess := mustFire - int(accept.fired)
	if excess <= 0 || allowed == 0 {
		return cut{}
	}
	c, _ := block.cut(min(block.firing(excess), allowed-1)).stopped()
	return c
}

// mayEscalate returns how many of total items a cap lets go to a person.
func mayEscalate(total int, maxEscalation float64) int {
	return int(math.Floor(maxEscalation*float64(total) + 1e-9))
}

// chooseEach returns each menu's best choice, and how many items they escalate of how many.
func chooseEach(menus []menu, maxEscalation float64, costs *gate.Costs) (choices []choice, escalated, total int) {
	for _, m := range menus {
		c := m.best(maxEscalation, costs)
		choices = append(choices, c)
		escalated += m.total - c.fired()
		total += m.total
	}
	return choices, escalated, total
}

// choose returns a choice from each menu. The target's cap is on all of them
// together, so where some cannot keep to it, the others are held to a lower one.
func choose(menus []menu, t gate.Target) ([]choice, error) {
	limit := 1.0
	if t.MaxEscalation != nil {
		limit = *t.MaxEscalation
	}
	choices, escalated, total := chooseEach(menus, limit, t.Costs)
	most := mayEscalate(total, limit)
	if escalated <= most {
		return choices, nil
	}
	choices, escalated, _ = chooseEach(menus, 0, t.Costs)
	if escalated > most {
		least := math.Ceil(1000*float64(escalated)/float64(total)) / 1000
		return nil, &InfeasibleError{Constraint: "max_escalation", Detail: fmt.Sprintf(
			"the thresholds that meet the rest of the target escalate %s of cases or more, and the cap is %s; set max_escalation to %v, or loosen the rest",
			Percent(least), Percent(limit), least)}
	}
	for lo, hi := 0.0, limit; hi-lo > 1e-3; {
		mid := (lo + hi) / 2
		if next, escalated, _ := chooseEach(menus, mid, t.Costs); escalated <= most {
			lo, choices = mid, next
		} else {
			hi = mid
		}
	}
	return choices, nil
}
