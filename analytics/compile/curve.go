package compile

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
)

const (
	maxCandidates = 200
	// Scalars closer than this are a tie. A threshold between them could fall
	// on either side in another language's arithmetic.
	tieGap = 1e-12
)

// A cut is a rule with a threshold, and what it does on the tuning split. The
// zero cut is no rule at all.
type cut struct {
	curve     *curve
	threshold float64
	fired     int
	wrong     int // with those that have no label
	unlabeled int
	cost      float64 // of the wrong ones
}

// A curve holds every distinct cut of one rule, from strictest to loosest.
type curve struct {
	rule  gate.Rule
	cuts  []cut
	total int // items
	bad   int // items whose label says that firing would be wrong
}

func newCurve(in *Input, tune *labeled.Set, rule gate.Rule, costs *gate.Costs) *curve {
	type item struct {
		scalar           float64
		wrong, unlabeled bool
		blocked          bool // by option_actions
	}
	c := &curve{rule: rule, total: tune.Len()}
	items := make([]item, c.total)
	for i := range items {
		p, label := tune.At(i)
		items[i] = item{scalar: rule.Scalar.Read(p), wrong: labeled.Refutes(&rule, p, label), unlabeled: label == labeled.None}
		if rule.Action == gate.Select && !in.Question.IsFamily() {
			items[i].blocked = slices.Contains(in.Actions.BlockOptions, in.Question.Label(top(p)))
		}
	}
	// The rule fires first on the lowest scalars, or on the highest. Past the
	// last of them lies the end of the scale.
	direction, end := 1, 1.0
	if rule.Op == gate.AtLeast {
		direction, end = -1, 0.0
	}
	slices.SortFunc(items, func(a, b item) int { return direction * cmp.Compare(a.scalar, b.scalar) })

	now := cut{curve: c}
	for i, it := range items {
		now.fired++
		if it.unlabeled {
			now.unlabeled++
		} else if it.wrong {
			c.bad++
		}
		if it.wrong {
			now.wrong++
			now.cost += wrongCost(costs, rule.Action, it.blocked)
		}
		next := end
		if i+1 < len(items) {
			next = items[i+1].scalar
		}
		if float64(direction)*(next-it.scalar) > tieGap {
			now.threshold = (it.scalar + next) / 2
			c.cuts = append(c.cuts, now)
		}
	}
	return c
}

// firing returns the strictest cut that fires on at least n items, or else the
// loosest. The curve must have a cut.
func (c *curve) firing(n int) cut {
	return c.cuts[sort.Search(len(c.cuts)-1, func(i int) bool { return c.cuts[i].fired >= n })]
}

// candidates returns the cuts at the quantiles of the scalar, closer together
// in the tails. The labels have no say in them.
func (c *curve) candidates() []cut {
	var cuts []cut
	for i := 1; i <= maxCandidates && len(c.cuts) > 0; i++ {
		share := (1 - math.Cos(math.Pi*float64(i)/maxCandidates)) / 2
		next := c.firing(int(math.Ceil(share * float64(c.total))))
		if len(cuts) == 0 || cuts[len(cuts)-1].fired < next.fired {
			cuts = append(cuts, next)
		}
	}
	return cuts
}
