package decision

import (
	"context"
	"encoding/hex"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/wire"
)

// maxStep is the most decisions that a walk holds at once.
const maxStep = 10_000

// A Selection picks decisions by what never changes in them. A zero member picks all.
type Selection struct {
	Question    string // a name or an id; a family covers its members
	ModelServed string
	ExternalRef string
	RequestID   *uuid.UUID
	From, To    *time.Time // From is included and To is not
}

// A walk goes through a selection from the newest decision to the oldest.
type walk struct {
	tables
	selected condition
	rest     condition // leaves out what has been passed
	at       page.Position
	done     bool
}

func (s *Service) walk(ctx context.Context, project uuid.UUID, sel Selection) (*walk, error) {
	w := &walk{tables: tables{s.DB, project}, selected: everything, rest: everything.and("project_id = ?", project)}
	if sel.Question != "" {
		found, err := s.Questions.Find(ctx, project, sel.Question)
		if err != nil {
			return nil, err
		}
		w.selected = w.selected.and(questionColumn(found.Question)+" = ?", found.Question.ID())
	}
	if sel.ModelServed != "" {
		w.selected = w.selected.and("model_served = ?", sel.ModelServed)
	}
	if sel.RequestID != nil {
		w.selected = w.selected.and("request_id = ?", *sel.RequestID)
	}
	if sel.ExternalRef != "" {
		w.selected = w.selected.and("external_ref = ?", sel.ExternalRef)
		w.rest = w.rest.and("(ts, decision_id) IN (SELECT ts, decision_id FROM decision_refs WHERE project_id = ? AND external_ref = ?)",
			project, sel.ExternalRef)
	}
	if sel.From != nil {
		w.rest = w.rest.and("ts >= fromUnixTimestamp64Micro(?)", sel.From.UnixMicro())
	}
	if sel.To != nil {
		w.rest = w.rest.and("ts < fromUnixTimestamp64Micro(?)", sel.To.UnixMicro())
	}
	return w, nil
}

func questionColumn(q *wire.Question) string {
	if q.IsFamily() {
		return "family_id"
	}
	return "question_id"
}

// step passes up to n decisions, and returns them with their reports applied.
func (w *walk) step(ctx context.Context, n int) ([]*stored, error) {
	keys := w.rest.and(w.selected.sql, w.selected.args...)
	if w.at != (page.Position{}) {
		id, err := hex.DecodeString(w.at.ID)
		if err != nil || len(id) != len(uuid.UUID{}) {
			return nil, problem.Malformed.Errorf("cursor must be the next_cursor of an earlier page of decisions")
		}
		micros := w.at.Time.UnixMicro()
		keys = keys.and("ts <= fromUnixTimestamp64Micro(?) AND (ts < fromUnixTimestamp64Micro(?) OR decision_id < toUUID(?))",
			micros, micros, swapHalves(uuid.UUID(id)))
	}
	// FINAL cannot stop early when it reads backwards, so the keys are found
	// without it. A key may then come from a repeat that lost, and be unwanted.
	found, err := w.decisions(ctx, w.selected, everything.and("project_id = ?", w.project).and(
		"(ts, decision_id) IN (SELECT ts, decision_id FROM decision_rows WHERE "+keys.sql+" ORDER BY ts DESC, decision_id DESC LIMIT ?)",
		append(keys.args, n)...))
	if err != nil {
		return nil, err
	}
	if w.done = len(found) == 0; w.done {
		return nil, nil
	}
	w.at = found[len(found)-1].position()
	found = slices.DeleteFunc(found, func(d *stored) bool { return !d.wanted })
	return found, w.applyReports(ctx, found)
}

func (d *stored) position() page.Position {
	id := swapHalves(d.DecisionID)
	return page.Position{Time: d.TS, ID: hex.EncodeToString(id[:])}
}

// swapHalves makes ids sort as in ClickHouse, which compares their second halves first.
func swapHalves(id uuid.UUID) uuid.UUID { return uuid.UUID(slices.Concat(id[8:], id[:8])) }
