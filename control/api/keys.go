package api

import (
	"context"
	"net/http"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) keyRoutes() []Route {
	return []Route{
		{"GET", "/v1/admin/keys", apikey.Admin, withPage(a.listKeys)},
		{"POST", "/v1/admin/keys", apikey.Admin, withBody(a.createKey)},
		{"DELETE", "/v1/admin/keys/{id}", apikey.Admin, a.revokeKey},
	}
}

func (a *API) listKeys(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Projects.Keys(ctx, r.Actor, p)
}

func (a *API) createKey(ctx context.Context, r *request, in project.KeyRequest) (any, error) {
	key, err := a.Projects.CreateKey(ctx, r.Actor, in)
	return reply{status: http.StatusCreated, body: key}, err
}

func (a *API) revokeKey(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return reply{status: http.StatusNoContent}, a.Projects.RevokeKey(ctx, r.Actor, id)
}
