package sample

import (
	"context"
	"fmt"
	"slices"
	"time"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/sink/store"
)

// An Arrival is a live item of the sample, with what tells which policy judges it.
type Arrival struct {
	labeled.Item
	TS      time.Time
	Version int // of the policy that it was made under, if its record says
}

// maxArrivals bounds one read. Past it a hash of the id thins them.
const maxArrivals = 500_000

// Arrivals returns, oldest first, the live items that have matured by s.Now and
// had not by an earlier cutoff. Whatever its rate, each item arrives once. Of a
// case there is one, chosen by hash, and none if an earlier one has arrived.
func Arrivals(ctx context.Context, st *store.Store, s Spec, known store.Cutoff) ([]Arrival, error) {
	arrivals, err := readArrivals(ctx, st, s, known)
	if err != nil {
		return nil, fmt.Errorf("reading the new items of %s: %w", s.Question.ID(), err)
	}
	slices.SortStableFunc(arrivals, func(a, b Arrival) int { return a.TS.Compare(b.TS) })
	return arrivals, nil
}

func readArrivals(ctx context.Context, st *store.Store, s Spec, known store.Cutoff) (arrivals []Arrival, err error) {
	s.Pool, s.MaxItems = false, maxArrivals
	q := s.answers(known)
	q.LateLabels = s.Labels == RandomLabels // its label is what makes a decision an item
	p, err := newPlan(ctx, st, s, q)
	if err != nil {
		return nil, err
	}
	// An audit arrives when its review is due, which is when the cutoff takes it for known.
	p.imports, p.live = nil, slices.DeleteFunc(p.live, func(part part) bool {
		return part.Kind == store.Marked && !part.Band.Before(s.auditWindow().to)
	})
	p.shares = map[store.StratumID]float64{}
	for _, part := range p.live {
		p.shares[part.ID] = 1
	}
	p.thin()

	var cases []uint64
	seen := map[uint64]bool{}
	err = Read(ctx, st, p.query(), func(a *store.Answer, it labeled.Item) {
		if seen[it.Case] {
			return
		}
		if it.Case != 0 {
			seen[it.Case], cases = true, append(cases, it.Case)
		}
		it.P, it.Second = slices.Clone(it.P), slices.Clone(it.Second)
		arrivals = append(arrivals, Arrival{it, a.TS, a.Version})
	})
	if err != nil || len(cases) == 0 || known.StoredBy.IsZero() || q.LateLabels {
		return arrivals, err
	}
	if s.Labels == "" {
		q.Kinds = []store.Kind{store.Audit, store.Marked}
	}
	earlier, err := st.KnownCases(ctx, q, cases)
	slices.Sort(earlier)
	return slices.DeleteFunc(arrivals, func(a Arrival) bool {
		_, found := slices.BinarySearch(earlier, a.Case)
		return found
	}), err
}
