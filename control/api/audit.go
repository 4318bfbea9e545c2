package api

import (
	"context"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) auditRoutes() []Route {
	return []Route{{"GET", "/v1/admin/audit-log", apikey.Admin, withPage(a.listAudit, "from", "to")}}
}

func (a *API) listAudit(ctx context.Context, r *request, p page.Request) (any, error) {
	from, to, err := r.span()
	if err != nil {
		return nil, err
	}
	return a.Audit.List(ctx, r.Actor.Project, from, to, p)
}
