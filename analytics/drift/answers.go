package drift

import (
	"context"
	"time"

	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/sink/store"
)

// segmentedDraw leaves a segment with 1% of the traffic enough answers to be judged.
const segmentedDraw = 50_000

func (g *Group) span(from, to time.Time) store.Span {
	return store.Span{Group: g.Group, From: from, To: to, Share: 1}
}

func (g *Group) items(answers []store.DrawnAnswer) *labeled.Set {
	items := &labeled.Set{Type: g.Question.Type()}
	for _, a := range answers {
		items.Append(labeled.Item{P: a.Probabilities, Label: labeled.None, Tag: norm.NFC.String(a.Tag)})
	}
	return items
}

// thin has a span read from the copies when those hold twice what a draw takes. It returns the span's size.
func (g *Group) thin(ctx context.Context, st *store.Store, s *store.Span) (int, error) {
	s.Share = store.CopiedShare
	n, err := st.CountSpan(ctx, *s)
	s.Share = 2 * float64(g.drawSize()) / float64(n)
	if err != nil || s.Share <= store.CopiedShare {
		return n, err
	}
	s.Share = 1
	return st.CountSpan(ctx, *s)
}

func (g *Group) drawSize() int {
	if g.Tag != "" {
		return segmentedDraw
	}
	return shift.MaxSide
}

// draw returns as many of a span's answers as a comparison needs, at random.
func (g *Group) draw(ctx context.Context, st *store.Store, s store.Span) (*labeled.Set, error) {
	answers, err := st.DrawSpan(ctx, s, g.Tag, g.drawSize())
	return g.items(answers), err
}
