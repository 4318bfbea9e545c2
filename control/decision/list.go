package decision

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	// maxSearched is about how many decisions one page tries against Action and Outcome.
	maxSearched = 50_000
	// maxStep is the most of them that it holds at once.
	maxStep = 10_000
)

// A Selection picks decisions by what never changes in them. Its Question may be a name too.
type Selection = store.Selection

func (s *Service) resolve(ctx context.Context, project uuid.UUID, sel *Selection) error {
	if sel.Question == "" {
		return nil
	}
	found, err := s.Questions.Lookup(ctx, project, sel.Question)
	if err == nil {
		sel.Question = found.Question.ID()
	}
	return err
}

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
	at, err := keyAt(r.After)
	if err := cmp.Or(f.validate(), err); err != nil {
		return list, err
	}
	if err := s.resolve(ctx, project, &f.Selection); err != nil {
		return list, err
	}
	tables := store.New(s.DB)
	var records []*wire.Record
	var bytes uint64
	for n, searched := r.Limit+1, 0; len(records) <= r.Limit && bytes < page.MaxBytes && searched < maxSearched; n = min(8*n, maxStep) {
		var found []*store.Decision
		found, at, err = tables.DecisionsBefore(ctx, project, f.Selection, at, store.Limit{Rows: n, Bytes: page.MaxBytes})
		if err == nil {
			found, err = f.matches(ctx, tables, project, found)
		}
		if err != nil {
			return list, err
		}
		for _, d := range found {
			records = append(records, &d.Record)
			bytes += d.Bytes
		}
		searched += n
		if at == nil {
			break
		}
	}
	list = page.Of(records, r, func(r *wire.Record) page.Position {
		return position(store.DecisionKey{Micros: r.TS.UnixMicro(), ID: r.DecisionID})
	})
	if list.NextCursor == nil && at != nil {
		list.NextCursor = position(*at).Cursor()
	}
	return list, nil
}

// matches applies their reports to some decisions, and returns those that f's Action and Outcome pick.
func (f *Filter) matches(ctx context.Context, tables *store.Store, project uuid.UUID, found []*store.Decision) (picked []*store.Decision, err error) {
	if err := tables.ApplyReports(ctx, project, found); err != nil {
		return nil, err
	}
	if f.Action != "" {
		found = slices.DeleteFunc(found, func(d *store.Decision) bool { return *cmp.Or(d.ActionTaken, d.Verdict, new("")) != f.Action })
	}
	if f.Outcome == "" {
		return found, nil
	}
	outcomes, err := tables.OutcomesOf(ctx, project, found, 1)
	for i, history := range outcomes {
		if grade(found[i], history) == f.Outcome {
			picked = append(picked, found[i])
		}
	}
	return picked, err
}

// grade is the value of Filter.Outcome that matches d. A labelled refusal has none.
func grade(d *store.Decision, outcomes []*wire.Outcome) string {
	switch {
	case len(outcomes) == 0:
		return "pending"
	case d.Refusal:
		return ""
	case outcomes[0].Label.JSON() == d.Top:
		return "right"
	}
	return "wrong"
}

func position(key store.DecisionKey) page.Position {
	id := swapHalves(key.ID)
	return page.Position{Time: time.UnixMicro(key.Micros), ID: hex.EncodeToString(id[:])}
}

// keyAt is the inverse of position, and nil for nil.
func keyAt(p *page.Position) (*store.DecisionKey, error) {
	if p == nil {
		return nil, nil
	}
	id, err := hex.DecodeString(p.ID)
	if err != nil || len(id) != len(uuid.UUID{}) {
		return nil, problem.Malformed.Errorf("cursor must be the next_cursor of an earlier page of this list")
	}
	return &store.DecisionKey{Micros: p.Time.UnixMicro(), ID: swapHalves(uuid.UUID(id))}, nil
}

// swapHalves makes ids sort as in ClickHouse, which compares their second halves first.
func swapHalves(id uuid.UUID) uuid.UUID { return uuid.UUID(slices.Concat(id[8:], id[:8])) }
