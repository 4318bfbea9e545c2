package api

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/proxy/apikey"
)

var exportFilters = []string{"question", "model_served", "from", "to"}

func (a *API) decisionRoutes() []Route {
	listFilters := slices.Concat(exportFilters, []string{"action", "outcome", "external_ref", "request_id"})
	return []Route{
		{"GET", "/v1/admin/decisions", apikey.Admin, withPage(a.listDecisions, listFilters...)},
		{"GET", "/v1/admin/decisions/{id}", apikey.Admin, a.getDecision},
		{"GET", "/v1/admin/exports/decisions", apikey.Admin, a.exportDecisions},
		{"GET", "/v1/admin/questions/{q}/coverage", apikey.Admin, a.getCoverage},
		{"GET", "/v1/admin/questions/{q}/shadow", apikey.Admin, a.getShadow},
	}
}

func (a *API) listDecisions(ctx context.Context, r *request, p page.Request) (any, error) {
	sel, err := r.selection()
	if err != nil {
		return nil, err
	}
	return a.Decisions.List(ctx, r.Actor.Project, decision.Filter{Selection: sel, Action: r.query("action"), Outcome: r.query("outcome")}, p)
}

func (a *API) getDecision(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	detail, err := a.Decisions.Get(ctx, r.Actor, id)
	if err != nil {
		return nil, err
	}
	detail.ReviewState, err = a.Review.StateOf(ctx, r.Actor.Project, detail.Record)
	return detail, err
}

func (r *request) exportSelection() (decision.Selection, error) {
	for name := range r.http.QueryArgs().All() {
		if !slices.Contains(exportFilters, string(name)) {
			return decision.Selection{}, problem.Malformed.Errorf("%.64q is not a parameter of an export; it takes %s", name, strings.Join(exportFilters, ", "))
		}
	}
	return r.selection()
}

func (a *API) exportDecisions(ctx context.Context, r *request) (any, error) {
	sel, err := r.exportSelection()
	if err != nil {
		return nil, err
	}
	lines, err := a.Decisions.Export(ctx, r.Actor.Project, sel)
	if err != nil {
		return nil, err
	}
	return stream{lines: lines, log: a.Log}, nil
}

func (a *API) getCoverage(ctx context.Context, r *request) (any, error) {
	return a.Decisions.Coverage(ctx, r.Actor.Project, r.param("q"))
}

func (a *API) getShadow(ctx context.Context, r *request) (any, error) {
	from, to, err := r.span()
	if err != nil {
		return nil, err
	}
	return a.Decisions.Shadow(ctx, r.Actor.Project, r.param("q"), from, to)
}

func (r *request) selection() (sel decision.Selection, err error) {
	sel = decision.Selection{Question: r.query("question"), ModelServed: r.query("model_served"), ExternalRef: r.query("external_ref")}
	if text := r.query("request_id"); text != "" {
		id, err := uuid.Parse(text)
		if err != nil {
			return sel, problem.Malformed.Errorf("request_id must be a UUID")
		}
		sel.RequestID = &id
	}
	sel.From, sel.To, err = r.span()
	return sel, err
}

// span returns the parameters from and to, or nil for one that is absent.
func (r *request) span() (from, to *time.Time, err error) {
	from, errFrom := r.instant("from")
	to, errTo := r.instant("to")
	if from != nil && to != nil && to.Before(*from) {
		return nil, nil, problem.Malformed.Errorf("from must not be after to")
	}
	return from, to, cmp.Or(errFrom, errTo)
}

func (r *request) instant(name string) (*time.Time, error) {
	text := r.query(name)
	if text == "" {
		return nil, nil
	}
	// The plus sign of an offset arrives as a space unless it was escaped.
	t, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil {
		return nil, problem.Malformed.Errorf("%s must be an RFC 3339 time, such as 2026-03-01T00:00:00Z", name)
	}
	return &t, nil
}
