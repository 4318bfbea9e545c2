package decision

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// maxSearched is about how many decisions one page tries against Action and Outcome.
const maxSearched = 50_000

// A Filter narrows a Selection by what can change. A zero member picks all.
type Filter struct {
	Selection
	Action  string // the action taken, or the verdict where there is none
	Outcome string // "pending", or whether the likeliest answer was "right" or "wrong"
}

func (f *Filter) validate() error {
	if _, err := gate.ParseAction(f.Action); err != nil && f.Action != "" {
		return problem.Malformed.Errorf("action must be ACCEPT, BLOCK, ESCALATE or SELECT:<option>")
	}
	if !slices.Contains([]string{"", "pending", "right", "wrong"}, f.Outcome) {
		return problem.Malformed.Errorf("outcome must be pending, right or wrong")
	}
	return nil
}

// List returns a page of records. When Action or Outcome match few of very
// many decisions, a page may be short or empty and still have a next one.
func (s *Service) List(ctx context.Context, project uuid.UUID, f Filter, r page.Request) (list page.List[*wire.Record], err error) {
	if err := f.validate(); err != nil {
		return list, err
	}
	w, err := s.walk(ctx, project, f.Selection)
	if err != nil {
		return list, err
	}
	if r.After != nil {
		w.at = *r.After
	}
	var matches []*stored
	for n, searched := r.Limit+1, 0; !w.done && len(matches) <= r.Limit && searched < maxSearched; n = min(8*n, maxStep) {
		some, err := w.search(ctx, &f, n)
		if err != nil {
			return list, err
		}
		matches, searched = append(matches, some...), searched+n
	}
	found := page.Of(matches, r, (*stored).position)
	list.Items, list.NextCursor = make([]*wire.Record, len(found.Items)), found.NextCursor
	for i, d := range found.Items {
		list.Items[i] = &d.Record
	}
	if list.NextCursor == nil && !w.done {
		list.NextCursor = cursorAt(w.at)
	}
	return list, nil
}

// search takes a step and returns the decisions in it that f matches.
func (w *walk) search(ctx context.Context, f *Filter, n int) ([]*stored, error) {
	found, err := w.step(ctx, n)
	if err != nil {
		return nil, err
	}
	if f.Action != "" {
		found = slices.DeleteFunc(found, func(d *stored) bool { return *cmp.Or(d.ActionTaken, d.Verdict, new("")) != f.Action })
	}
	if f.Outcome == "" || len(found) == 0 {
		return found, nil
	}
	if err := w.attachOutcomes(ctx, found, 1); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(d *stored) bool { return d.standing() != f.Outcome }), nil
}

// standing is the value of Filter.Outcome that matches d. A labelled refusal has none.
func (d *stored) standing() string {
	switch {
	case len(d.outcomes) == 0:
		return "pending"
	case d.Refusal:
		return ""
	case d.outcome().Label.JSON() == d.top:
		return "right"
	}
	return "wrong"
}

// cursorAt returns the cursor of a page that ends at p and is not the last.
func cursorAt(p page.Position) *string {
	return page.Of([]page.Position{p, p}, page.Request{Limit: 1}, func(p page.Position) page.Position { return p }).NextCursor
}
