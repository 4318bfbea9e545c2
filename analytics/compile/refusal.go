package compile

import (
	"fmt"
	"math"

	"trimset.dev/trimset/analytics/labeled"
)

// leastPromise is the share of items on which a rule must already look good for
// more labels to be worth asking for. Any model has a few lucky ones.
const leastPromise = 0.05

// refuse explains why no threshold of the curves passed, and what to do next.
func (t test) refuse(in *Input, curves []*curve) error {
	looser := t.looserAlpha(curves)
	advice := looser
	if unlabeled := in.Splits.Tune.Len() - in.Splits.Tune.Labeled(); unlabeled > 0 {
		advice += fmt.Sprintf(" %d of the %d decisions used for tuning have no label, and each counts as wrong when a rule fires on it.", unlabeled, in.Splits.Tune.Len())
	}

	have, need := in.Splits.Labeled(), math.MaxInt
	for _, c := range curves {
		if n, ok := t.labelsNeeded(c, have); ok {
			need = min(need, max(n, have+1))
		}
	}
	if need == math.MaxInt {
		if looser == "" {
			advice += " No alpha up to 0.4 passes either: check that the labels belong to these answers, or try another model."
		}
		return &InfeasibleError{Constraint: "alpha", Detail: fmt.Sprintf("Even the model's surest answers are wrong too often to certify %s.%s", percent(t.alpha), advice)}
	}
	return &NotEnoughLabelsError{Have: have, Need: need, Detail: fmt.Sprintf(
		"Certifying %s takes about %d labels, which is %d more.%s", percent(t.alpha), need, need-have, advice)}
}

// labelsNeeded estimates the total at which the rule could be tested where it
// looks good. It is not ok if the lack of labels is not what stands in the way.
func (t test) labelsNeeded(c *curve, have int) (need int, ok bool) {
	if t.metric == missRate {
		bad := math.Ceil(math.Log(t.delta) / math.Log1p(-t.alpha)) // to pass with none accepted
		return int(math.Ceil(max(float64(have), 1/labeled.TuneShare) * bad / float64(max(c.bad, 1)))), float64(c.bad) < bad
	}
	least, promising := t.leastFired(), 0
	for _, candidate := range c.candidates() {
		if float64(candidate.wrong) <= t.alpha/2*float64(candidate.fired) {
			promising = candidate.fired
		}
	}
	share := float64(promising) / float64(max(c.total, 1))
	if share < leastPromise {
		if share = 1; c.total >= least {
			return 0, false
		}
	}
	return int(math.Ceil(float64(least) / (labeled.TuneShare * share))), true
}

// looserAlpha names the strictest round target that these labels would certify.
func (t test) looserAlpha(curves []*curve) string {
	for _, alpha := range []float64{0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4} {
		if alpha <= t.alpha {
			continue
		}
		looser, fired := test{metric: t.metric, alpha: alpha, delta: t.delta}, 0
		for _, c := range curves {
			if cuts := looser.passed(c); cuts != nil {
				fired = min(fired+cuts[len(cuts)-1].fired, c.total)
			}
		}
		if fired > 0 {
			return fmt.Sprintf(" With these labels, %s (alpha %v) can be certified, and would automate about %.0f%% of cases.", percent(alpha), alpha, 100*float64(fired)/float64(curves[0].total))
		}
	}
	return ""
}
