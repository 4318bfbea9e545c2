package sample

import (
	"fmt"
	"slices"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// cascadeSource is that of the labels which are a second model's answers.
const cascadeSource = "cascade"

// Pair makes the sample one of the decisions that another model answered too.
// Where its answers are the labels, every pair has one at once.
func (s *Spec) Pair(second store.Second) {
	s.Second = second
	if second.Labels {
		s.Labels, s.HorizonDays, s.ReviewDeadlineDays, s.DefaultRule = AllLabels, 0, 0, nil
	}
}

// SecondOf returns what it takes, beside its own model's answers, to try a policy. If a vendor changes the
// second model, agreement is still tested, with the new one. A joint policy's rules do not apply to that.
func SecondOf(p *gate.Policy) store.Second {
	if p.Second == nil {
		return store.Second{}
	}
	return store.Second{Model: p.Second.ModelServed, Labels: !p.IsJoint(), AnyVersion: !p.IsJoint(), Routed: p.IsJoint()}
}

// likeliest returns an answer's class.
func likeliest(t wire.Type, p []float64) int {
	switch {
	case t != wire.Noul:
		return slices.Index(p, slices.Max(p))
	case p[0] >= 0.5:
		return 1
	}
	return 0
}

// pairAdvice says where pairs come from.
func (p *plan) pairAdvice() string {
	advice := fmt.Sprintf("Only the cases that %q answered too count. They come from the audits of a cascade, from shadow calls, "+
		"or from trimset eval with both models.", p.Second.Model)
	if p.Second.Labels {
		advice = "Here a label is the second model's answer. " + advice
	}
	return advice
}
