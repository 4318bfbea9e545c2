package api

import (
	"context"

	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) projectRoutes() []Route {
	return []Route{
		{"GET", "/v1/admin/project", apikey.Admin, a.getProject},
		{"PATCH", "/v1/admin/project", apikey.Admin, a.patchProject},
	}
}

func (a *API) getProject(ctx context.Context, r *request) (any, error) {
	return a.Projects.Get(ctx, r.Actor)
}

func (a *API) patchProject(ctx context.Context, r *request) (any, error) {
	patch, err := r.body()
	if err != nil {
		return nil, err
	}
	return a.Projects.Patch(ctx, r.Actor, patch)
}
