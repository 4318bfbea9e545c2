package drift

import (
	"context"
	"time"

	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

const (
	// TrendDays is how far back a trend looks, today included.
	TrendDays = 14

	trendAnswers = 20_000
	// leastDaily answers keep the PSI of an ordinary day well under the default limit.
	leastDaily = 150
)

// A Trend is a random draw of a group's recent answers. It is for people to look at, and triggers nothing.
type Trend struct {
	Scalar  gate.Scalar // what was read of each answer, after the active policy's calibration
	Scalars []float64
	Learned bool   // there is no recent answer, and Scalars are those that the policy was learned from
	Against string // names the reference
	Days    []Day  // those with enough answers, the oldest first
}

// A Day is how far the answers of a day in UTC are from the reference.
type Day struct {
	Start time.Time
	PSI   float64
}

// Follow returns a group's trend.
func Follow(ctx context.Context, st *store.Store, g *Group) (*Trend, error) {
	first := g.Now.Truncate(day).Add(-(TrendDays - 1) * day)
	share, err := st.PageShare(ctx, g.Group, first, g.Now, trendAnswers)
	if err != nil {
		return nil, err
	}
	answers, err := st.DrawSpan(ctx, store.Span{Group: g.Group, From: first, To: g.Now, Share: share}, g.Tag, trendAnswers)
	if err != nil {
		return nil, err
	}
	var byDay [TrendDays][]store.DrawnAnswer
	for _, a := range answers {
		i := a.TS.Sub(first) / day
		byDay[i] = append(byDay[i], a)
	}
	t := &Trend{Against: "the first day shown", Scalar: g.lens().scalar}
	var reference []float64
	if g.Active != nil {
		t.Against, reference = "the policy's sample", g.Active.Learned.Scalars
	}
	for i, answers := range byDay {
		scalars := g.lens().readPart(g.items(answers)).Scalars
		t.Scalars = append(t.Scalars, scalars...)
		if len(scalars) < leastDaily {
			continue
		}
		if reference == nil {
			reference = scalars
		}
		t.Days = append(t.Days, Day{first.Add(time.Duration(i) * day), shift.PSI(reference, scalars)})
	}
	if t.Scalars == nil { // An import may be of any age.
		t.Scalars, t.Learned = reference, true
	}
	return t, nil
}
