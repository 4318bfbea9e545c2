package compile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// CheckActions fails unless the settings say which way round the question is.
// There is no default, because a policy compiled backwards looks perfect.
func CheckActions(q *wire.Question, a Actions) error {
	switch {
	case q.Type() == wire.Noul && a.HighMeans == "":
		return errors.New(`set the question's actions.high_means first: "block" if yes is the bad answer, as for "Is it fraud?", or "accept" if yes is the good one, as for "Is it safe?"`)
	case q.Type() == wire.Score && a.AcceptBelowLevel == nil:
		return errors.New("set the question's actions.accept_below_level and actions.block_from_level first, counting levels from 0")
	case q.Type() == wire.Score && a.BlockFromLevel != nil && *a.BlockFromLevel < *a.AcceptBelowLevel:
		return errors.New("actions.block_from_level must not be below actions.accept_below_level")
	}
	return nil
}

// CheckRisk fails for a target that is malformed, or that no sample could
// certify, whatever the question.
func CheckRisk(t gate.Target) error {
	if err := t.Validate(); err != nil {
		return err
	}
	switch {
	case t.Kind == costKind && t.By != nil:
		return errors.New("by is for a risk target, since a cost target has no bound to hold in each segment")
	case t.Kind == costKind:
		return nil
	case t.Delta > 0.5:
		return fmt.Errorf("delta is the chance that the guarantee fails, so for confidence %s it is %s", Percent(t.Delta), Percent(1-t.Delta))
	}
	return checkAttainable(t, 1)
}

// checkAttainable fails if the largest sample, with no error in it, could not
// certify a number of rules.
func checkAttainable(t gate.Target, rules int) error {
	if newTest(t, multiStart).fewest(t.Delta/float64(rules)) > labeled.MaxItems {
		return fmt.Errorf("alpha %v with delta %v takes more labels than the %d that a sample can hold: raise alpha", t.Alpha, t.Delta, labeled.MaxItems)
	}
	return nil
}

// CheckTarget fails as CheckRisk does, and for a target that makes no sense for the question.
func CheckTarget(q *wire.Question, a Actions, t gate.Target) error {
	if err := errors.Join(CheckRisk(t), CheckActions(q, a)); err != nil {
		return err
	}
	if t.By != nil && t.By.Tag == "" && (q.Type() != wire.Choice || q.IsFamily()) {
		return errors.New(`by "option" is for a choice whose options do not vary: use {"tag": KEY}`)
	}
	if q.Type() == wire.Choice && t.Metric == missRate {
		return errors.New("a choice has no bad cases to miss: use the metric error_budget")
	}
	if q.Type() == wire.Score && a.BlockFromLevel == nil && blocks(t) {
		return errors.New("this target needs a block rule: set the question's actions.block_from_level first")
	}
	if err := checkCosts(t.Costs); err != nil {
		return err
	}
	rules := templates(q, a, t)
	for _, rule := range rules {
		if t.Costs == nil {
			break
		}
		if _, priced := t.Costs.Wrong[rule.Action]; !priced {
			return fmt.Errorf("costs.wrong must say what a wrong %s costs, or making it would seem free", rule.Action)
		}
	}
	if t.Kind == costKind {
		return nil
	}
	return checkAttainable(t, certifiedRules(rules, t))
}

// checkCosts fails for a price that nothing would read. costs may be nil.
func checkCosts(costs *gate.Costs) error {
	if costs == nil {
		return nil
	}
	for action := range costs.Wrong {
		if action != gate.Accept && action != gate.Block && action != gate.Select {
			return fmt.Errorf("costs.wrong prices ACCEPT, BLOCK and SELECT, and not %.64q", action)
		}
	}
	return nil
}

// Agrees reports whether a policy's rules, in all its segments, point the way
// that the actions say, and whether it blocks exactly their options. A direction
// or a level that is not set contradicts no rule.
func Agrees(policy *gate.Policy, q *wire.Question, a Actions) bool {
	if q.Type() == wire.Choice {
		return subset(policy.OptionActions, a.BlockOptions) && subset(a.BlockOptions, policy.OptionActions)
	}
	for _, rule := range allRules(policy) {
		if want, said := template(q, a, rule.Action); said && (rule.Scalar != want.Scalar || rule.Op != want.Op) {
			return false
		}
	}
	return true
}

func subset(some, all []wire.Label) bool {
	return !slices.ContainsFunc(some, func(l wire.Label) bool { return !slices.Contains(all, l) })
}

// certifiedRules returns how many of a risk target's rules, from the first, it certifies.
func certifiedRules(rules []gate.Rule, t gate.Target) int {
	if t.Metric == errorBudget {
		return len(rules)
	}
	return 1
}

// blocks reports whether a target calls for a block rule beside the accept rule.
func blocks(t gate.Target) bool {
	return t.Kind == costKind || t.Metric == errorBudget || t.MaxEscalation != nil
}

// templates returns a target's rules, less their thresholds. An accept rule comes first.
func templates(q *wire.Question, a Actions, t gate.Target) (rules []gate.Rule) {
	actions := []gate.Action{gate.Accept}
	if q.Type() == wire.Choice {
		actions = []gate.Action{gate.Select}
	} else if blocks(t) {
		actions = append(actions, gate.Block)
	}
	for _, action := range actions {
		if rule, said := template(q, a, action); said {
			rules = append(rules, rule)
		}
	}
	return rules
}

// template returns the rule that gives an action, if the settings say what it is.
func template(q *wire.Question, a Actions, action gate.Action) (rule gate.Rule, said bool) {
	rule = gate.Rule{ID: strings.ToLower(string(action)), Action: action, Op: gate.AtLeast}
	switch {
	case q.Type() == wire.Choice:
		rule.Scalar = gate.ScalarTop
	case q.Type() == wire.Noul && a.HighMeans != "":
		rule.Scalar = gate.ScalarP
		if (a.HighMeans == "accept") != (action == gate.Accept) {
			rule.Op = gate.Below
		}
	case q.Type() == wire.Score && action == gate.Accept && a.AcceptBelowLevel != nil:
		rule.Scalar = gate.Tail(*a.AcceptBelowLevel)
		rule.Op = gate.Below
	case q.Type() == wire.Score && action == gate.Block && a.BlockFromLevel != nil:
		rule.Scalar = gate.Tail(*a.BlockFromLevel)
	default:
		return rule, false
	}
	return rule, true
}
