package compile

import (
	"math"
	"slices"
	"sort"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
)

// Both are relative, since a sure model's answers differ only near 0 or 1.
const (
	// Dividing by the sum parts answers that the model meant as equal by up to this.
	divisionNoise = 0x1p-48
	// A map takes logarithms, whose last digits differ from language to language.
	mapNoise = 1e-12
)

// A point is an item as one rule sees it.
type point struct {
	scalar           float64
	item             int32
	wrong, unlabeled bool // if the rule fires
	blocked          bool // by option_actions
}

// A ranking is the items in the order in which a loosening rule fires on them.
type ranking struct {
	rule   gate.Rule
	points []point
	tie    float64 // no threshold parts scalars that are relatively this close
	margin float64 // by how much the gate's scalar may differ from a point's
	stop   float64 // the loosest threshold that the fit allows
}

func (s *study) rank(rule gate.Rule) *ranking {
	r := &ranking{rule: rule, points: make([]point, s.items.Len())}
	switch {
	case !isIdentity(s.Calibration):
		r.tie, r.margin = 4*mapNoise, mapNoise
	case rule.Scalar != gate.ScalarP:
		r.tie = divisionNoise
	}
	mayBlock := rule.Action == gate.Select && !s.Question.IsFamily() && len(s.Actions.BlockOptions) > 0
	for i := range r.points {
		p, label := s.items.At(i)
		r.points[i] = point{
			scalar: rule.Scalar.Read(p), item: int32(i), wrong: labeled.Refutes(&rule, p, label), unlabeled: label == labeled.None,
			blocked: mayBlock && slices.Contains(s.Actions.BlockOptions, s.Question.Label(top(p))),
		}
	}
	slices.SortFunc(r.points, func(a, b point) int {
		return int(one(a.scalar > b.scalar) - one(a.scalar < b.scalar))
	})
	if rule.Op == gate.AtLeast {
		slices.Reverse(r.points)
	}
	r.stop = s.stop(r)
	return r
}

// looser reports whether threshold a fires on more than b does.
func (r *ranking) looser(a, b float64) bool {
	if r.rule.Op == gate.Below {
		return a > b
	}
	return a < b
}

// edge returns the strictest threshold that is sure to fire on a scalar.
func (r *ranking) edge(scalar float64) float64 {
	if r.rule.Op == gate.Below {
		return math.Nextafter(scalar*(1+r.margin), 2)
	}
	return min(scalar*(1-r.margin), 1)
}

// counts are of the items on which a rule fires.
type counts struct {
	fired     int32
	wrong     int32 // with those that have no label
	unlabeled int32
	blocked   int32 // of the wrong, those that option_actions made a block
}

func (c *counts) add(other counts) {
	c.fired += other.fired
	c.wrong += other.wrong
	c.unlabeled += other.unlabeled
	c.blocked += other.blocked
}

func (p point) counts() counts {
	return counts{fired: 1, wrong: one(p.wrong), unlabeled: one(p.unlabeled), blocked: one(p.wrong && p.blocked)}
}

// cost is the price of a rule's mistakes. A selection that option_actions
// turned into a block has the price of a block, if there is one.
func (c counts) cost(action gate.Action, costs *gate.Costs) float64 {
	if price, ok := costs.Wrong[gate.Block]; ok {
		return price*float64(c.blocked) + costs.Wrong[action]*float64(c.wrong-c.blocked)
	}
	return costs.Wrong[action] * float64(c.wrong)
}

// A cut is a rule with a threshold, and what it does to the items. The zero cut
// is no rule at all.
type cut struct {
	counts
	curve     *curve
	threshold float64
}

// effect returns what the cut's counts are divided by. The whole sample's design effect is not
// enough: many lone decisions that a rule leaves out would hide that it fires on a few long sessions.
func (c cut) effect() float64 {
	if c.curve.effects == nil {
		return 1
	}
	return max(c.curve.effect, c.curve.effects[c.fired])
}

// A curve holds every distinct cut of one rule in one segment.
type curve struct {
	*ranking
	points []point  // the segment's
	sums   []counts // sums[n] is of the first n points
	ends   []int32  // the numbers of points that some threshold fires on, rising
	bad    int32    // items whose label says that firing would be wrong
	peak   int32    // the number fired at which the right labels lead the wrong by most

	effect  float64   // the design effect of all the points
	effects []float64 // effects[n] is that of the first n; nil if all are 1
}

func (s *study) newCurve(r *ranking, points []point) *curve {
	c := &curve{ranking: r, points: points, sums: make([]counts, len(points)+1), effect: 1, effects: s.designEffects(points)}
	if c.effects != nil {
		c.effect = max(1, c.effects[len(points)])
	}
	var sum counts
	var widest int32
	for i, p := range points {
		sum.add(p.counts())
		c.sums[i+1] = sum
		if !c.canEndAt(i) {
			continue
		}
		c.ends = append(c.ends, sum.fired)
		if lead := sum.fired - 2*sum.wrong + sum.unlabeled; lead >= widest {
			widest, c.peak = lead, sum.fired
		}
	}
	c.bad = sum.wrong - sum.unlabeled
	return c
}

// canEndAt reports whether a threshold can fire on point i and on none after it.
func (c *curve) canEndAt(i int) bool {
	a := c.points[i].scalar
	if i+1 == len(c.points) {
		return c.edge(a) <= 1
	}
	b := c.points[i+1].scalar
	return math.Abs(a-b) > c.tie*max(a, b)
}

// cut returns the cut at ends[i]. Its threshold is in the middle of the gap to
// the next point. The last goes no further than it must, since the sample says
// nothing of answers that are less sure than all of its own.
func (c *curve) cut(i int) cut {
	fired := c.ends[i]
	last := c.points[fired-1].scalar
	threshold := c.edge(last)
	if int(fired) < len(c.points) {
		next := c.points[fired].scalar
		threshold = (last + next) / 2
		if threshold == min(last, next) { // no float lies between them
			threshold = max(last, next)
		}
	}
	return cut{counts: c.sums[fired], curve: c, threshold: min(threshold, 1)}
}

// at returns the cut with a given threshold.
func (c *curve) at(threshold float64) cut {
	fired := sort.Search(len(c.points), func(i int) bool { return (c.points[i].scalar < threshold) != (c.rule.Op == gate.Below) })
	return cut{counts: c.sums[fired], curve: c, threshold: threshold}
}

// firing returns the index of the strictest cut that fires on at least n
// items, or else of the loosest. The curve must have a cut.
func (c *curve) firing(n int) int {
	return sort.Search(len(c.ends)-1, func(i int) bool { return int(c.ends[i]) >= n })
}

// equalMass returns up to n cuts that each fire on as many more items as the
// one before. The labels have no say in them.
func (c *curve) equalMass(n int) []cut {
	return c.quantiles(n, func(i int) int { return (i*len(c.points) + n - 1) / n })
}

// denserInTails returns cuts that are closer together where rare, costly cases are.
func (c *curve) denserInTails() []cut {
	const n = 200
	return c.quantiles(n, func(i int) int {
		return int(math.Ceil((1 - math.Cos(math.Pi*float64(i)/n)) / 2 * float64(len(c.points))))
	})
}

// quantiles returns the distinct cuts that fire on fired(1) to fired(n) items.
func (c *curve) quantiles(n int, fired func(i int) int) []cut {
	cuts, previous := make([]cut, 0, min(n, len(c.ends))), -1
	for i := 1; i <= n && len(c.ends) > 0; i++ {
		if next := c.firing(fired(i)); next > previous {
			cuts = append(cuts, c.cut(next))
			previous = next
		}
	}
	return cuts
}
