// Package compile turns labelled answers into a policy's rules. For a risk
// target it certifies them by Learn-then-Test (Angelopoulos and others, 2021):
// thresholds are tested from strictest to loosest, from a few starts that share
// δ, so all that passed hold together with confidence 1 − δ. Whatever then
// chooses among them, such as costs, a cap or a limit, cannot make that false.
//
// Each start is lowered to the least count that allows as many errors, or raised to
// the least that allows none. Thresholds lie in the middle of a gap between values.
// A fit that saw few bad cases may never favour them, so an accept or block rule
// also stops where its right answers lead its wrong ones by most. A series with
// segments waits until every value with a tenth of the traffic has one.
package compile

import (
	"context"
	"time"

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

// Input is what a policy is made from.
type Input struct {
	Question *wire.Question
	Items    *labeled.Set // choose the thresholds, and certify them
	Eval     *labeled.Set // held out to report on them, or nil

	// Calibration is the policy's own map. For a risk target it must not have seen Items.
	Calibration gate.Calibration
	// Fit only says where an accept or block rule must stop, so it may have seen Items.
	Fit gate.Calibration

	Second      string // the cascade's second model, for a target with against or joint
	Actions     Actions
	Window      gate.Window
	Assumptions []string // that the choice of the sample adds
	// TaggedSince, unless it is zero, is when the share of decisions with the target's tag last changed.
	TaggedSince time.Time
}

// A Result holds the members of a policy that compiling decides.
type Result struct {
	Rules         []gate.Rule
	Segments      *gate.Segments    // for a target by tag
	OptionCount   *gate.OptionCount // for a family
	Second        *gate.Second      // for a target with against or joint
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

// Compile chooses the rules that meet a target. It refuses with an
// *InfeasibleError or a *NotEnoughLabelsError.
func Compile(ctx context.Context, in Input, target gate.Target) (*Result, error) {
	if err := CheckTarget(in.Question, in.Actions, target); err != nil {
		return nil, err
	}
	s, err := newStudy(ctx, in, target)
	if err != nil {
		return nil, err
	}
	if target.Kind == costKind {
		return s.cheapest()
	}
	if target.Joint {
		return compileJoint(ctx, s)
	}
	t := newTest(target, multiStart)
	segments := s.divide(s.ownSegments(t))
	return s.certify(ctx, t, segments, t.passed)
}

// cheapest takes the lowest expected cost, with no guarantee.
func (s *study) cheapest() (*Result, error) {
	if s.items.Len() == 0 {
		return nil, &NotEnoughLabelsError{Need: 1, Detail: "There is no labelled decision to choose thresholds on."}
	}
	segments := s.divide(nil)
	m := menu{total: s.items.Len()}
	for i, c := range segments[0].curves {
		m.cuts[i] = append([]cut{{}}, c.denserInTails()...)
	}
	choices, err := choose([]menu{m}, s.target)
	if err != nil {
		return nil, err
	}
	r := s.result(segments, choices)
	r.Guarantee = gate.Guarantee{Status: gate.NoGuarantee, Reason: "cost_target", Detail: "The thresholds have the lowest expected cost on the tuning split."}
	return r, nil
}

// certify chooses among the cuts that passed returns for each curve.
func (s *study) certify(ctx context.Context, t test, segments []segment, passed passer) (*Result, error) {
	menus, err := s.menus(ctx, segments, passed)
	if err != nil {
		return nil, err
	}
	if menus == nil {
		return nil, s.refuse(ctx, t, segments)
	}
	choices, err := choose(menus, s.target)
	if err != nil {
		return nil, err
	}
	r := s.result(segments, choices)
	r.Guarantee = s.guarantee(t, choices, s.spell(segments, choices))
	r.Warnings = s.warnings(segments, choices)
	return r, nil
}

// A passer returns a curve's cuts that pass at a level, strictest first.
type passer func(c *curve, level float64) []cut

// menus returns what each segment may choose from, or nil if no rule is certified in any.
func (s *study) menus(ctx context.Context, segments []segment, passed passer) ([]menu, error) {
	menus, anyPassed := make([]menu, len(segments)), false
	for i, seg := range segments {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		m := &menus[i]
		m.total = seg.len()
		for j, c := range seg.curves {
			if j >= s.certified {
				m.uncertified = c
				continue
			}
			if i == len(segments)-1 && s.restHasChanged(segments) {
				continue
			}
			m.cuts[j] = c.withinLimits(passed(c, s.level(segments)))
			anyPassed = anyPassed || len(m.cuts[j]) > 0
		}
	}
	if !anyPassed {
		return nil, nil
	}
	return menus, nil
}

// result lays the choices out as a policy's rules.
func (s *study) result(segments []segment, choices []choice) *Result {
	r := new(Result)
	r.Rules, r.Segments = s.layOut(segments, choices)
	if s.target.Against != "" {
		r.Second = &gate.Second{ModelServed: s.Second}
	}
	s.measure(r)
	return r
}

// measure adds to a result's rules what the question and the sample give, and has the gate measure them.
func (s *study) measure(r *Result) {
	r.OptionActions, r.OptionCount = s.Actions.BlockOptions, s.optionCount()
	policy := &gate.Policy{
		Type: s.Question.Type(), Calibration: s.Calibration, Target: &s.target,
		Rules: r.Rules, Segments: r.Segments, OptionCount: r.OptionCount, OptionActions: r.OptionActions, Second: r.Second,
	}
	r.Metrics.Tune = measure(policy, s.Question, s.items)
	r.Metrics.Eval = Measure(policy, s.Question, s.Eval)
}
