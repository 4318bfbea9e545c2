package api

import (
	"context"
	"time"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/proxy/apikey"
)

// sampleTimeout replaces timeout for the routes that may read many labelled decisions.
const sampleTimeout = 50 * time.Second

func patiently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), sampleTimeout)
}

func (a *API) learnRoutes() []Route {
	return []Route{
		{"GET", "/v1/admin/questions/{q}/fits", apikey.Admin, withPage(a.listFits, "model_served")},
		{"POST", "/v1/admin/questions/{q}/fits", apikey.Admin, withBody(a.createFit)},
		{"GET", "/v1/admin/fits/{id}", apikey.Admin, a.getFit},
		{"POST", "/v1/admin/questions/{q}/simulate", apikey.Admin, withBody(a.simulate)},
		{"POST", "/v1/admin/questions/{q}/compile", apikey.Admin, withBody(a.compile)},
		{"POST", "/v1/admin/questions/{q}/refits", apikey.Admin, withBody(a.refit)},
	}
}

func (a *API) listFits(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Learn.Fits(ctx, r.Actor.Project, r.param("q"), r.query("model_served"), p)
}

func (a *API) createFit(ctx context.Context, r *request, in policy.FitRequest) (any, error) {
	j, err := a.Learn.StartFit(ctx, r.Actor, r.param("q"), in)
	return accepted(j), err
}

func (a *API) getFit(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return a.Learn.Fit(ctx, r.Actor.Project, id)
}

func (a *API) simulate(ctx context.Context, r *request, in policy.SimulateRequest) (any, error) {
	ctx, cancel := patiently(ctx)
	defer cancel()
	return a.Learn.Simulate(ctx, r.Actor.Project, r.param("q"), in)
}

func (a *API) compile(ctx context.Context, r *request, in policy.CompileRequest) (any, error) {
	j, err := a.Learn.StartCompile(ctx, r.Actor, r.param("q"), in)
	return accepted(j), err
}

func (a *API) refit(ctx context.Context, r *request, in policy.RefitRequest) (any, error) {
	j, err := a.Learn.StartRefit(ctx, r.Actor, r.param("q"), in)
	return accepted(j), err
}
