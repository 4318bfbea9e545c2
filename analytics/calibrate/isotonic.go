package calibrate

import (
	"cmp"
	"slices"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
)

// The gate takes 1,000 points: two for each pool, and two for the ends of the scale.
const maxPools = 499

// A pool is a run of neighbouring answers that are given one rate of yes.
type pool struct {
	lo, hi float64 // of P(yes)
	n, yes int
}

func (p pool) join(next pool) pool {
	return pool{lo: p.lo, hi: next.hi, n: p.n + next.n, yes: p.yes + next.yes}
}

// isotonic learns an isotonic regression. It adds one yes to the lowest answer
// and one no to the highest, or else the outer pools would often be a few items
// that claim a rate of exactly 0 or 1.
func isotonic(s *labeled.Set) learner {
	type item struct {
		p           float64
		label, fold int
	}
	items := make([]item, s.Len())
	for i := range items {
		p, label := s.At(i)
		items[i] = item{p[0], label, i % folds}
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Compare(a.p, b.p) })

	pools := make([]pool, 0, len(items))
	return func(heldOut int) gate.Calibration {
		pools = pools[:0]
		for _, it := range items {
			if it.fold == heldOut {
				continue
			}
			one := pool{lo: it.p, hi: it.p, n: 1, yes: it.label}
			if last := len(pools) - 1; last >= 0 && pools[last].hi == it.p {
				pools[last] = pools[last].join(one)
			} else {
				pools = append(pools, one)
			}
		}
		pools[0].n++
		pools[0].yes++
		pools[len(pools)-1].n++
		return tiltedSteps(coarsen(poolViolators(pools)))
	}
}

// poolViolators joins neighbours, in place, until the rates strictly rise.
func poolViolators(pools []pool) []pool {
	rising := pools[:0]
	for _, p := range pools {
		for len(rising) > 0 {
			last := rising[len(rising)-1]
			if last.yes*p.n < p.yes*last.n {
				break
			}
			p, rising = last.join(p), rising[:len(rising)-1]
		}
		rising = append(rising, p)
	}
	return rising
}

// coarsen joins the neighbours with the fewest items until the gate can take them all.
func coarsen(pools []pool) []pool {
	for len(pools) > maxPools {
		least := 0
		for i := range len(pools) - 1 {
			if pools[i].n+pools[i+1].n < pools[least].n+pools[least+1].n {
				least = i
			}
		}
		pools = slices.Replace(pools, least, least+2, pools[least].join(pools[least+1]))
	}
	return pools
}

// tiltedSteps draws the map from 0 to 1. A level step would tie all the answers
// in a pool, and no threshold could part them, so the model's own answer is mixed
// in with the weight of one item.
func tiltedSteps(pools []pool) gate.Calibration {
	var n float64
	for _, p := range pools {
		n += float64(p.n)
	}
	c := gate.Calibration{Method: gate.Isotonic}
	add := func(x float64, p pool) {
		if len(c.X) == 0 || c.X[len(c.X)-1] < x {
			rate := float64(p.yes) / float64(p.n)
			c.X, c.Y = append(c.X, x), append(c.Y, (n*rate+x)/(n+1))
		}
	}
	add(0, pools[0])
	for _, p := range pools {
		add(p.lo, p)
		add(p.hi, p)
	}
	add(1, pools[len(pools)-1])
	return c
}
