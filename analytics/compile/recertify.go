package compile

import (
	"context"
	"slices"

	"trimset.dev/trimset/gate"
)

// Recertifies reports whether Compile's procedure, on in.Items, certifies the
// very thresholds of a policy that a single fixed sequence once did. It takes
// the map and the target from the policy, which has no segments.
func Recertifies(ctx context.Context, in Input, policy *gate.Policy) (bool, error) {
	if !testable(in, policy) {
		return false, nil
	}
	in.Calibration = policy.Calibration
	s, err := newStudy(ctx, in, *policy.Target)
	if err != nil {
		return false, err
	}
	if seen := s.optionCount(); seen != nil && (!seen.Admits(policy.OptionCount.Min) || !seen.Admits(policy.OptionCount.Max)) {
		return false, nil
	}

	t, segments := newTest(s.target, multiStart), s.divide(nil)
	var own choice
	for i, c := range segments[0].curves[:s.certified] {
		j := slices.IndexFunc(policy.Rules, func(r gate.Rule) bool { return r.Action == c.rule.Action })
		if j < 0 {
			continue
		}
		own[i] = c.at(policy.Rules[j].Threshold)
		cuts := t.candidates(c)
		at, tested := slices.BinarySearchFunc(cuts, own[i], func(a, b cut) int { return int(a.fired - b.fired) })
		if tested {
			cuts[at] = own[i]
		} else {
			cuts = slices.Insert(cuts, at, own[i])
		}
		if !slices.Contains(c.withinLimits(t.passedAmong(c, cuts, s.level(segments))), own[i]) {
			return false, nil
		}
	}
	return own.fired() > 0 && !own.overlaps(), nil
}

// testable reports whether Compile could have made a policy of this form.
func testable(in Input, p *gate.Policy) bool {
	switch {
	case p.Guarantee.Status != gate.Certified, p.Target == nil, p.Target.Kind == costKind:
		return false
	case p.Target.By != nil, p.Segments != nil, slices.ContainsFunc(p.Rules, func(r gate.Rule) bool { return len(r.PerOption) > 0 }):
		return false
	case in.Question.IsFamily() && p.OptionCount == nil:
		return false
	}
	return CheckTarget(in.Question, in.Actions, *p.Target) == nil && Agrees(p, in.Question, in.Actions)
}
