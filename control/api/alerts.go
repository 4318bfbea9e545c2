package api

import (
	"context"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/monitor"
)

func (a *API) listAlerts(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Alerts.List(ctx, r.Actor.Project, alert.Status(r.query("status")), p)
}

func (a *API) patchAlertRule(ctx context.Context, r *request, id uuid.UUID) (any, error) {
	patch, err := r.body()
	if err != nil {
		return nil, err
	}
	return a.Alerts.PatchRule(ctx, r.Actor, id, patch)
}

func (a *API) listDriftReports(ctx context.Context, r *request, p page.Request) (page.List[*drift.Report], error) {
	return a.Monitor.Reports(ctx, r.Actor.Project, monitor.Filter{
		Question: r.query("question"), ModelServed: r.query("model_served"), Kind: drift.Kind(r.query("kind")), Triggered: r.query("triggered"),
	}, p)
}
