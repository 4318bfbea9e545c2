package compile

import (
	"math"
	"sort"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/gate"
)

// The procedures, by their names in a guarantee.
const (
	multiStart = "multi-start"
	inSeries   = "series"
)

// The number of thresholds that each procedure tests.
const (
	multiStartThresholds = 200
	seriesThresholds     = 100
)

// rounding makes up for a count that arithmetic left just short of a whole number.
const rounding = 1e-7

// A test bounds a rule's risk by alpha.
type test struct {
	procedure, metric string
	alpha             float64
}

func newTest(target gate.Target, procedure string) test {
	return test{procedure: procedure, metric: target.Metric, alpha: target.Alpha}
}

// fewest returns how many trials it takes to pass at a level with none wrong.
// No valid test can do with fewer. It is a float because it can be vast.
func (t test) fewest(level float64) float64 {
	return math.Ceil(math.Log(level) / math.Log1p(-t.alpha))
}

// trials returns how many of a cut's items the risk is a share of. For a miss
// rate those are the bad ones, and an item with no label is bad if accepted.
func (t test) trials(c cut) int {
	if t.metric == missRate {
		return int(c.curve.bad + c.unlabeled)
	}
	return int(c.fired)
}

// effective returns a cut's wrong items and trials, as so many independent ones.
func (t test) effective(c cut) (wrong, trials float64) {
	return float64(c.wrong) / c.effect(), float64(t.trials(c)) / c.effect()
}

// pValue bounds the chance of so few wrong, if the risk were above alpha.
func (t test) pValue(wrong, trials float64) float64 {
	if t.procedure == inSeries {
		return math.Exp(-t.logEvidence(wrong, trials))
	}
	return stats.BinomialAtMost(wrong, trials, t.alpha)
}

// allowed returns the most wrong items with which some trials pass, or −1.
func (t test) allowed(trials, level float64) float64 {
	return float64(sort.Search(int(trials)+1, func(k int) bool { return t.pValue(float64(k), trials) > level }) - 1)
}

// starts returns the numbers fired, of n independent items, at which the walk
// is given an equal part of the level. They depend on no label.
func (t test) starts(n, level float64) []float64 {
	switch {
	case t.metric == missRate: // a looser threshold can only miss more
		return []float64{0}
	case t.procedure == inSeries:
		return []float64{n * 20 / 100, n * 60 / 100}
	}
	starts := []float64{n * 7 / 100, n * 20 / 100, n * 60 / 100}
	for len(starts) > 1 && starts[0] < t.fewest(level/float64(len(starts))) {
		starts = starts[1:]
	}
	level /= float64(len(starts))
	for i, start := range starts {
		// Of the counts that allow as many errors, the least is likeliest to have no more.
		wrong := t.allowed(math.Floor(start), level)
		if wrong < 0 {
			starts[i] = t.fewest(level)
			continue
		}
		starts[i] = float64(sort.Search(int(start), func(m int) bool { return t.pValue(wrong, float64(m)) <= level }))
	}
	return starts
}

// A candidate is a cut to be tested.
type candidate struct {
	cut
	share float64 // of the level, from the starts that this cut is the first to reach
}

// candidates returns the cuts to test, strictest first.
func (t test) candidates(c *curve) []cut {
	if t.procedure == inSeries {
		return c.equalMass(seriesThresholds)
	}
	return c.equalMass(multiStartThresholds)
}

// withStarts places the starts among a curve's cuts, for a sample that is scale
// times as large as the curve's.
func (t test) withStarts(c *curve, cuts []cut, level, scale float64) []candidate {
	candidates := make([]candidate, len(cuts))
	for i := range cuts {
		candidates[i].cut = cuts[i]
	}
	starts := t.starts(float64(len(c.points))*scale/c.effect, level)
	for _, start := range starts {
		i := sort.Search(len(cuts), func(i int) bool { return float64(cuts[i].fired)*scale/c.effect >= start-rounding })
		if i < len(cuts) {
			candidates[i].share += 1 / float64(len(starts))
		}
	}
	return candidates
}

// walk returns the candidates that pass. A pass hands what it had of the level
// on to the next candidate, and a failure loses it.
func walk(candidates []candidate, level float64, pValue func(i int) float64) (passed []cut) {
	var share float64
	for i, c := range candidates {
		share += c.share
		if share > 0 && pValue(i) <= share*level {
			passed = append(passed, c.cut)
		} else {
			share = 0
		}
	}
	return passed
}

// passed is the passer for a single look at the labels.
func (t test) passed(c *curve, level float64) []cut {
	return t.passedAmong(c, t.candidates(c), level)
}

func (t test) passedAmong(c *curve, cuts []cut, level float64) []cut {
	return walk(t.withStarts(c, cuts, level, 1), level, func(i int) float64 { return t.pValue(t.effective(cuts[i])) })
}
