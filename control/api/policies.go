package api

import (
	"context"
	"net/http"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) policyRoutes() []Route {
	return []Route{
		{"GET", "/v1/admin/policies", apikey.Admin, withPage(a.listPolicies, "question", "model_served", "state")},
		{"POST", "/v1/admin/policies", apikey.Admin, withBody(a.createPolicy)},
		{"GET", "/v1/admin/policies/{id}", apikey.Admin, a.getPolicy},
		{"POST", "/v1/admin/policies/{id}/transitions", apikey.Admin, withBody(a.transitionPolicy)},
		{"GET", "/v1/admin/policies/{id}/diff", apikey.Admin, a.diffPolicy},
		{"POST", "/v1/admin/questions/{q}/rollback", apikey.Admin, withBody(a.rollBackPolicy)},
	}
}

func (a *API) listPolicies(ctx context.Context, r *request, p page.Request) (any, error) {
	filter := policy.Filter{Question: r.query("question"), ModelServed: r.query("model_served"), State: policy.State(r.query("state"))}
	return a.Policies.List(ctx, r.Actor.Project, filter, p)
}

func (a *API) createPolicy(ctx context.Context, r *request, in policy.Manual) (any, error) {
	view, err := a.Policies.Create(ctx, r.Actor, in)
	if err != nil {
		return nil, err
	}
	return reply{status: http.StatusCreated, location: "/v1/admin/policies/" + view.Policy.PolicyID.String(), body: view}, nil
}

func (a *API) getPolicy(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return a.Policies.Get(ctx, r.Actor.Project, id)
}

func (a *API) transitionPolicy(ctx context.Context, r *request, in policy.Transition) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	ctx, cancel := patiently(ctx)
	defer cancel()
	return a.Policies.Transition(ctx, r.Actor, id, in)
}

func (a *API) diffPolicy(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	var against *uuid.UUID
	for name, value := range r.http.QueryArgs().All() {
		other, err := uuid.ParseBytes(value)
		if string(name) != "against" || err != nil {
			return nil, problem.Malformed.Errorf("the only parameter is against, which takes a policy's id")
		}
		against = &other
	}
	return a.Policies.Diff(ctx, r.Actor.Project, id, against)
}

func (a *API) rollBackPolicy(ctx context.Context, r *request, in policy.Rollback) (any, error) {
	ctx, cancel := patiently(ctx)
	defer cancel()
	return a.Policies.Rollback(ctx, r.Actor, r.param("q"), in)
}
