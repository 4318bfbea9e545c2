package api

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/wire"
)

var (
	callFilters   = []string{"external_ref", "session", "trace_id", "tag", "from", "to"}
	exportFilters = slices.Concat([]string{"question", "model_served"}, callFilters)
	listFilters   = slices.Concat(exportFilters, []string{"action", "outcome", "request_id"})
)

func (a *API) listDecisions(ctx context.Context, r *request, p page.Request) (page.List[*wire.Record], error) {
	sel, err := r.selection()
	if err != nil {
		return page.List[*wire.Record]{}, err
	}
	return a.Decisions.List(ctx, r.Actor.Project, decision.Filter{Selection: sel, Action: r.query("action"), Outcome: r.query("outcome")}, p)
}

func (a *API) getDecision(ctx context.Context, r *request, id uuid.UUID) (any, error) {
	return a.Decision(ctx, r.Grant, id)
}

func (a *API) listFailedCalls(ctx context.Context, r *request, p page.Request) (any, error) {
	sel, err := r.callSelection()
	if err != nil {
		return nil, err
	}
	return a.Decisions.FailedCalls(ctx, r.Actor.Project, sel, p)
}

// export makes a handler of a method that gives the selected decisions as JSON lines.
func (a *API) export(method func(context.Context, uuid.UUID, decision.Selection) (io.Reader, error), filters ...string) handler {
	return func(ctx context.Context, r *request) (any, error) {
		sel, err := r.selection()
		if err := cmp.Or(r.only("an export", filters), err); err != nil {
			return nil, err
		}
		lines, err := method(ctx, r.Actor.Project, sel)
		return stream{lines: lines, log: a.Log}, err
	}
}

func (a *API) getShadow(ctx context.Context, r *request) (any, error) {
	from, to, err := r.span()
	if err != nil {
		return nil, err
	}
	return a.Decisions.Shadow(ctx, r.Actor.Project, r.param("q"), decision.Comparison{Primary: r.query("primary"), Candidate: r.query("candidate"), From: from, To: to})
}

func (r *request) selection() (sel decision.Selection, err error) {
	sel = decision.Selection{Question: r.query("question"), ModelServed: r.query("model_served")}
	if text := r.query("request_id"); text != "" {
		id, err := uuid.Parse(text)
		if err != nil {
			return sel, problem.Malformed.Errorf("request_id must be a UUID")
		}
		sel.RequestID = &id
	}
	sel.CallSelection, err = r.callSelection()
	return sel, err
}

func (r *request) callSelection() (decision.CallSelection, error) {
	var tags []string
	for _, tag := range r.http.QueryArgs().PeekMulti("tag") {
		tags = append(tags, string(tag))
	}
	sel, err := decision.SelectCalls(r.query("external_ref"), r.query("session"), r.query("trace_id"), tags...)
	if err != nil {
		return sel, err
	}
	sel.From, sel.To, err = r.span()
	return sel, err
}

func (a *API) createDeletion(ctx context.Context, r *request, in decision.EraseRequest) (any, error) {
	return accepted(a.Erase.Delete(ctx, r.Actor, in))
}
