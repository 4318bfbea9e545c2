package drift

import (
	"context"
	"time"

	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/sink/store"
)

// checkBudget bounds a draw, when it holds enough of the group's answers.
var checkBudget = store.Budget{Rows: 1_000_000, Runs: 300}

// segmentedDraw leaves a segment with 1% of the traffic enough answers to be judged.
const segmentedDraw = 50_000

func (g *Group) span(from, to time.Time) store.Span {
	return store.Span{Group: g.Group, From: from, To: to}
}

func (g *Group) items(answers []store.DrawnAnswer) *labeled.Set {
	items := &labeled.Set{Type: g.Question.Type()}
	for _, a := range answers {
		items.Append(labeled.Item{P: a.Probabilities, Label: labeled.None, Tag: norm.NFC.String(a.Tag)})
	}
	return items
}

// draw returns as many of a span's answers as a comparison needs, at random. Of
// a very long span it reads only some minutes, which the primary key can find.
func (g *Group) draw(ctx context.Context, st *store.Store, s store.Span) (*labeled.Set, error) {
	n := shift.MaxSide
	if g.Tag != "" {
		n = segmentedDraw
	}
	answers, thinned, err := st.DrawSpan(ctx, s, g.Tag, n, checkBudget)
	if err == nil && thinned && len(answers) < n {
		answers, _, err = st.DrawSpan(ctx, s, g.Tag, n, store.Budget{})
	}
	return g.items(answers), err
}
