package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/policy"
)

func (a *API) listPolicies(ctx context.Context, r *request, p page.Request) (page.List[policy.View], error) {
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

func (a *API) transitionPolicy(ctx context.Context, r *request, in policy.Transition) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return a.Policies.Transition(ctx, r.Actor, id, in)
}

func (a *API) diffPolicy(ctx context.Context, r *request, id uuid.UUID) (any, error) {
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
	return a.Policies.Rollback(ctx, r.Actor, r.param("q"), in)
}

func (a *API) listFits(ctx context.Context, r *request, p page.Request) (page.List[*policy.Fit], error) {
	return a.Learn.Fits(ctx, r.Actor.Project, r.param("q"), r.query("model_served"), p)
}

func (a *API) simulate(ctx context.Context, r *request, in policy.SimulateRequest) (any, error) {
	return a.Learn.Simulate(ctx, r.Actor.Project, r.param("q"), in)
}

func getBundle(_ context.Context, r *request) (any, error) {
	etag := `"` + r.ETag() + `"`
	for tag := range strings.SplitSeq(string(r.http.Request.Header.Peek("If-None-Match")), ",") {
		tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/")
		if tag == "*" || strings.Trim(tag, `"`) == r.ETag() {
			return reply{status: http.StatusNotModified, etag: etag}, nil
		}
	}
	return reply{status: http.StatusOK, etag: etag, body: r.Bundle()}, nil
}
