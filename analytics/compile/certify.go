package compile

import (
	"math"
	"sort"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/gate"
)

// A test bounds one rule's risk by alpha, with confidence 1 − delta.
type test struct {
	metric       string
	alpha, delta float64
}

// certified returns the curves that a target asks to certify, and the test for
// each. The confidence is shared out before any label is seen.
func certified(curves []*curve, t gate.Target) ([]*curve, test) {
	if t.Metric != errorBudget {
		curves = curves[:1]
	}
	return curves, test{metric: t.Metric, alpha: t.Alpha, delta: t.Delta / float64(len(curves))}
}

// trials returns how many of a cut's items the risk is a share of. For a miss
// rate those are the bad ones, and an item with no label is bad if accepted.
func (t test) trials(c cut) int {
	if t.metric == missRate {
		return c.curve.bad + c.unlabeled
	}
	return c.fired
}

// leastFired is the smallest n at which a rule that is wrong half as often as
// it may be would pass. Testing a smaller cut would mostly end the sequence.
func (t test) leastFired() int {
	if t.metric == missRate {
		return 0
	}
	allowed := func(n int) int { return int(math.Floor(float64(n)*t.alpha/2 + 1e-9)) }
	// The n that allow the same number of errors form a run, in which passing
	// only gets easier.
	for k, start := 0, 1; ; k++ {
		end := int(math.Ceil(float64(k+1)*2/t.alpha)) + 1
		for allowed(end-1) > k {
			end--
		}
		if n := start + sort.Search(end-start, func(i int) bool { return t.passes(k, start+i) }); n < end {
			return n
		}
		start = end
	}
}

func (t test) passes(wrong, n int) bool {
	return n > 0 && stats.BinomialCDF(wrong, n, t.alpha) <= t.delta
}

// passed returns the cuts that are certified, strictest first.
func (t test) passed(c *curve) (cuts []cut) {
	least := t.leastFired()
	for _, candidate := range c.candidates() {
		if candidate.fired < least {
			continue
		}
		if !t.passes(candidate.wrong, t.trials(candidate)) {
			break
		}
		cuts = append(cuts, candidate)
	}
	return cuts
}

// certify chooses among the thresholds that pass.
func certify(in *Input, curves []*curve, target gate.Target) (choice, error) {
	tested, t := certified(curves, target)
	options := make([][]cut, len(tested))
	anyPassed := false
	for i, c := range tested {
		if options[i] = t.passed(c); options[i] == nil {
			options[i] = []cut{{}}
		} else {
			anyPassed = true
		}
	}
	if !anyPassed {
		return nil, t.refuse(in, tested)
	}

	choices := combinations(options)
	if len(choices) == 0 { // even the strictest two overlap, so one rule has to go
		choices = append(combinations([][]cut{options[0], {{}}}), combinations([][]cut{{{}}, options[1]})...)
	}
	if len(curves) > len(tested) {
		if target.Costs == nil { // blocking more is no gain, so accept all that may be
			choices = choices[len(choices)-1:]
		}
		for i, c := range choices {
			choices[i] = withLeastBlocking(c[0], curves[1], target)
		}
	}
	return best(choices, curves[0].total, target)
}

// withLeastBlocking adds the uncertified block rule that keeps escalation within
// the cap. Where none can, it adds the one that comes closest.
func withLeastBlocking(accept cut, block *curve, target gate.Target) choice {
	excess := block.total - accept.fired - mayEscalate(block.total, target)
	apart := sort.Search(len(block.cuts), func(i int) bool { return choice{accept, block.cuts[i]}.overlaps() })
	if excess <= 0 || apart == 0 {
		return choice{accept, {}}
	}
	return choice{accept, block.firing(min(excess, block.cuts[apart-1].fired))}
}
