package compile

import (
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A Trial counts the items that a bound is about. The unlabelled are among the wrong.
type Trial struct{ N, Wrong, Unlabeled int }

// Trials tests a certified policy on other items. It returns the counts that
// its guarantee bounds, by rule id.
func Trials(policy *gate.Policy, q *wire.Question, items *labeled.Set) map[string]Trial {
	whole, _ := tallyOf(policy, q, calibrate(decidable(items), policy.Calibration), 1)
	trials := map[string]Trial{}
	for i, rule := range whole.rules {
		if _, certified := policy.Guarantee.N[rule.ID]; !certified {
			continue
		}
		c := whole.counts[i]
		t := Trial{int(c.fired), int(c.wrong), int(c.unlabeled)}
		if policy.Target.Metric == missRate {
			t.N = whole.bad + t.Unlabeled
		}
		trials[rule.ID] = t
	}
	return trials
}
