package api

import (
	"context"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) deletionRoutes() []Route {
	return []Route{{"POST", "/v1/admin/deletions", apikey.Admin, withBody(a.createDeletion)}}
}

func (a *API) createDeletion(ctx context.Context, r *request, in decision.EraseRequest) (any, error) {
	j, err := a.Erase.Delete(ctx, r.Actor, in)
	return accepted(j), err
}
