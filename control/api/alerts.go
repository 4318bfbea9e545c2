package api

import (
	"context"
	"net/http"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) alertRoutes() []Route {
	return []Route{
		{"GET", "/v1/admin/alerts", apikey.Admin, withPage(a.listAlerts, "status")},
		{"POST", "/v1/admin/alerts/{id}/acknowledge", apikey.Admin, a.acknowledgeAlert},
		{"GET", "/v1/admin/alert-rules", apikey.Admin, withPage(a.listAlertRules)},
		{"POST", "/v1/admin/alert-rules", apikey.Admin, withBody(a.createAlertRule)},
		{"PATCH", "/v1/admin/alert-rules/{id}", apikey.Admin, a.patchAlertRule},
		{"DELETE", "/v1/admin/alert-rules/{id}", apikey.Admin, a.deleteAlertRule},
	}
}

func (a *API) listAlerts(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Alerts.List(ctx, r.Actor.Project, alert.Status(r.query("status")), p)
}

func (a *API) acknowledgeAlert(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return a.Alerts.Acknowledge(ctx, r.Actor, id)
}

func (a *API) listAlertRules(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Alerts.Rules(ctx, r.Actor.Project, p)
}

func (a *API) createAlertRule(ctx context.Context, r *request, in alert.RuleRequest) (any, error) {
	rule, err := a.Alerts.CreateRule(ctx, r.Actor, in)
	return reply{status: http.StatusCreated, body: rule}, err
}

func (a *API) patchAlertRule(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	patch, err := r.body()
	if err != nil {
		return nil, err
	}
	return a.Alerts.PatchRule(ctx, r.Actor, id, patch)
}

func (a *API) deleteAlertRule(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return reply{status: http.StatusNoContent}, a.Alerts.DeleteRule(ctx, r.Actor, id)
}
