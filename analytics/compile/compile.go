// Package compile turns labelled answers into a policy's rules. For a risk
// target it certifies them by Learn-then-Test (Angelopoulos and others, 2021):
// thresholds are tested from strictest to loosest, and testing stops at the
// first that fails, so all that passed hold together with confidence 1 − δ.
package compile

import (
	"fmt"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// The kinds of target, and the metrics of a risk target.
const (
	costKind    = "cost"
	errorBudget = "error_budget"
	missRate    = "miss_rate"
	falsePass   = "false_pass"
)

// Actions says which answers are good and which are bad.
type Actions struct {
	HighMeans        string // "block" or "accept", for yes or no
	BlockOptions     []wire.Label
	BlockFromLevel   *int
	AcceptBelowLevel *int
}

// Input is what a policy is made from. The calibration must not have seen the
// tuning split.
type Input struct {
	Question    *wire.Question
	Splits      *labeled.Splits
	Calibration gate.Calibration
	Actions     Actions
	Window      gate.Window
	Assumptions []string // that the choice of the sample adds
}

// A Result holds the members of a policy that compiling decides.
type Result struct {
	Rules         []gate.Rule
	OptionActions []wire.Label
	Guarantee     gate.Guarantee
	Metrics       gate.SplitMetrics
	Warnings      []string
}

// InfeasibleError is the error for a target that more labels would not help to meet.
type InfeasibleError struct {
	Constraint string `json:"constraint"` // "alpha" or "max_escalation"
	Detail     string `json:"detail"`     // what could be had
}

func (e *InfeasibleError) Error() string { return e.Detail }

// NotEnoughLabelsError is the error for a target that more labels may meet.
type NotEnoughLabelsError struct {
	Have   int    `json:"have"`
	Need   int    `json:"need"`
	Detail string `json:"detail"`
}

func (e *NotEnoughLabelsError) Error() string { return e.Detail }

// Compile chooses the rules that meet a target on the tuning split.
func Compile(in Input, target gate.Target) (*Result, error) {
	if err := CheckTarget(in.Question, in.Actions, target); err != nil {
		return nil, err
	}
	tune := calibrate(&in.Splits.Tune, in.Calibration)
	var curves []*curve
	for _, rule := range templates(in.Question, in.Actions, target) {
		curves = append(curves, newCurve(&in, tune, rule, target.Costs))
	}

	var c choice
	var err error
	if target.Kind == costKind {
		c, err = cheapest(&in, curves, target)
	} else {
		c, err = certify(&in, curves, target)
	}
	if err != nil {
		return nil, err
	}

	r := &Result{Rules: c.rules(), OptionActions: in.Actions.BlockOptions}
	policy := &gate.Policy{Type: in.Question.Type(), Rules: r.Rules, OptionActions: r.OptionActions}
	r.Metrics.Tune = measure(policy, in.Question, tune, target.Costs)
	r.Metrics.Eval = measure(policy, in.Question, calibrate(&in.Splits.Eval, in.Calibration), target.Costs)
	r.Guarantee, r.Warnings = describe(&in, curves, c, target)
	return r, nil
}

// cheapest takes the lowest expected cost, with no guarantee.
func cheapest(in *Input, curves []*curve, target gate.Target) (choice, error) {
	if have := in.Splits.Labeled(); curves[0].total == 0 {
		return nil, &NotEnoughLabelsError{Have: have, Need: have + 1, Detail: "the tuning split is empty"}
	}
	options := make([][]cut, len(curves))
	for i, c := range curves {
		options[i] = append([]cut{{}}, c.candidates()...)
	}
	return best(combinations(options), curves[0].total, target)
}

func percent(share float64) string { return fmt.Sprintf("%.4g%%", 100*share) }
