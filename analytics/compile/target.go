package compile

import (
	"errors"
	"fmt"
	"strings"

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

// CheckTarget fails for a target that makes no sense for the question.
func CheckTarget(q *wire.Question, a Actions, t gate.Target) error {
	if err := errors.Join(t.Validate(), CheckActions(q, a)); err != nil {
		return err
	}
	if t.Delta > 0.5 {
		return fmt.Errorf("delta is the chance that the guarantee fails, so for confidence %s it is %s", percent(t.Delta), percent(1-t.Delta))
	}
	if q.Type() == wire.Choice && t.Metric == missRate {
		return errors.New("a choice has no bad cases to miss: use the metric error_budget")
	}
	if q.Type() == wire.Score && a.BlockFromLevel == nil && blocks(t) {
		return errors.New("this target needs a block rule: set the question's actions.block_from_level first")
	}
	for _, rule := range templates(q, a, t) {
		if t.Costs == nil {
			break
		}
		if _, priced := t.Costs.Wrong[rule.Action]; !priced {
			return fmt.Errorf("costs.wrong must say what a wrong %s costs, or making it would seem free", rule.Action)
		}
	}
	return nil
}

// blocks reports whether a target calls for a block rule beside the accept rule.
func blocks(t gate.Target) bool {
	return t.Kind == costKind || t.Metric == errorBudget || t.MaxEscalation != nil
}

// templates returns the rules, less their thresholds. An accept rule comes first.
func templates(q *wire.Question, a Actions, t gate.Target) []gate.Rule {
	rule := func(action gate.Action, scalar gate.Scalar, op gate.Op) gate.Rule {
		return gate.Rule{ID: strings.ToLower(string(action)), Action: action, Scalar: scalar, Op: op}
	}
	var accept, block gate.Rule
	switch {
	case q.Type() == wire.Choice:
		return []gate.Rule{rule(gate.Select, gate.ScalarTop, gate.AtLeast)}
	case q.Type() == wire.Score:
		if accept = rule(gate.Accept, gate.Tail(*a.AcceptBelowLevel), gate.Below); a.BlockFromLevel == nil {
			return []gate.Rule{accept}
		}
		block = rule(gate.Block, gate.Tail(*a.BlockFromLevel), gate.AtLeast)
	case a.HighMeans == "accept":
		accept, block = rule(gate.Accept, gate.ScalarP, gate.AtLeast), rule(gate.Block, gate.ScalarP, gate.Below)
	default:
		accept, block = rule(gate.Accept, gate.ScalarP, gate.Below), rule(gate.Block, gate.ScalarP, gate.AtLeast)
	}
	if !blocks(t) {
		return []gate.Rule{accept}
	}
	return []gate.Rule{accept, block}
}
