package sample

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/combin"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/sink/store"
)

const (
	biasPValue = 0.001
	biasItems  = 200_000 // are enough to compare two shares
)

// A BiasError says that the labelled decisions are not the random sample that
// the question's settings claim.
type BiasError struct {
	names [2]string // of two sorts of decision
	sides [2]coverage
}

func (e *BiasError) Error() string {
	return fmt.Sprintf("The setting labels: random is not true: %.1f%% of the %s decisions have a label, and %.1f%% of the %s ones. "+
		"Unset it and label the audit sample, or import answers that were labelled at random.",
		100*e.sides[0].labeled/e.sides[0].all, e.names[0], 100*e.sides[1].labeled/e.sides[1].all, e.names[1])
}

func (e *BiasError) add(first bool, label int) {
	side := &e.sides[1]
	if first {
		side = &e.sides[0]
	}
	side.all++
	if label != labeled.None {
		side.labeled++
	}
}

// checkRandom compares how often a policy's automated and escalated decisions
// got a label, and its blocked and other ones, which the first test may average
// out. Audits are left out: they are random, and meant to get more.
func (p *plan) checkRandom(ctx context.Context) error {
	gated, q := 0.0, p.base
	q.Shares, q.Limit, q.Few = map[store.StratumID]float64{}, 0, true
	for _, part := range p.live {
		if part.Kind == store.Gated {
			gated += float64(part.N)
		}
	}
	for _, part := range p.live {
		if part.Kind == store.Gated {
			q.Shares[part.ID] = min(1, biasItems/gated)
		}
	}
	byVerdict, byAction := &BiasError{names: [2]string{"automated", "escalated"}}, &BiasError{names: [2]string{"blocked", "other"}}
	cases := map[uint64]bool{} // whose decisions share a label, and so count once
	err := Read(ctx, p.store, q, func(a *store.Answer, it labeled.Item) {
		if it.Case != 0 && cases[it.Case] {
			return
		}
		cases[it.Case] = true
		byVerdict.add(a.Automated, it.Label)
		byAction.add(a.Blocked, it.Label)
	})
	for _, e := range []*BiasError{byVerdict, byAction} {
		if err == nil && fisher(e.sides[0], e.sides[1]) < biasPValue {
			return e
		}
	}
	return err
}

// fisher returns the exact two-sided p-value of two equal shares, as twice the smaller tail.
func fisher(a, b coverage) float64 {
	ways, total := combin.LogGeneralizedBinomial, a.labeled+b.labeled
	var atMost, atLeast float64
	for k := max(0, total-b.all); k <= min(a.all, total); k++ {
		chance := math.Exp(ways(a.all, k) + ways(b.all, total-k) - ways(a.all+b.all, total))
		if k <= a.labeled {
			atMost += chance
		}
		if k >= a.labeled {
			atLeast += chance
		}
	}
	return 2 * min(atMost, atLeast)
}
