package api

import (
	"context"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/monitor"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) driftRoutes() []Route {
	return []Route{
		{"POST", "/v1/admin/questions/{q}/drift-checks", apikey.Admin, withBody(a.checkDrift)},
		{"GET", "/v1/admin/drift-reports", apikey.Admin, withPage(a.listDriftReports, "question", "model_served", "kind", "triggered")},
		{"GET", "/v1/admin/drift-reports/{id}", apikey.Admin, a.getDriftReport},
	}
}

func (a *API) checkDrift(ctx context.Context, r *request, in monitor.CheckRequest) (any, error) {
	j, err := a.Monitor.StartCheck(ctx, r.Actor, r.param("q"), in)
	return accepted(j), err
}

func (a *API) listDriftReports(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Monitor.Reports(ctx, r.Actor.Project, monitor.Filter{
		Question: r.query("question"), ModelServed: r.query("model_served"), Kind: drift.Kind(r.query("kind")), Triggered: r.query("triggered"),
	}, p)
}

func (a *API) getDriftReport(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return a.Monitor.Report(ctx, r.Actor.Project, id)
}
