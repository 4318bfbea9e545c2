package api

import (
	"context"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/review"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/wire"
)

func (a *API) reviewRoutes() []Route {
	return []Route{
		{"GET", "/v1/review/items", apikey.Review, withPage(a.listItems, "question", "state", "raw_state")},
		{"GET", "/v1/review/items/{id}", apikey.Review, a.getItem},
		{"POST", "/v1/review/claim", apikey.Review, withBody(a.claimItems)},
		{"POST", "/v1/review/items/{id}/label", apikey.Review, withBody(a.labelItem)},
		{"POST", "/v1/review/items/{id}/skip", apikey.Review, a.skipItem},
		{"POST", "/v1/review/items/{id}/release", apikey.Review, a.releaseItem},
	}
}

func (a *API) listItems(ctx context.Context, r *request, p page.Request) (any, error) {
	rawStates, err := r.wantsRawState()
	if err != nil {
		return nil, err
	}
	return a.Review.List(ctx, r.Actor, review.Filter{Question: r.query("question"), State: review.State(r.query("state"))}, rawStates, p)
}

func (a *API) getItem(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	rawState, err := r.wantsRawState()
	if err != nil {
		return nil, err
	}
	return a.Review.Get(ctx, r.Actor, id, rawState)
}

func (a *API) claimItems(ctx context.Context, r *request, in review.Request) (any, error) {
	items, err := a.Review.Claim(ctx, r.Actor, in)
	return map[string]any{"items": items}, err
}

type labelRequest struct {
	Label wire.Label `json:"label"`
}

func (a *API) labelItem(ctx context.Context, r *request, in labelRequest) (any, error) {
	h, err := r.itemHandle()
	if err != nil {
		return nil, err
	}
	return a.Review.Label(ctx, review.Reviewer{Actor: r.Actor, Scope: r.Scope}, h, in.Label)
}

func (a *API) skipItem(ctx context.Context, r *request) (any, error) {
	h, err := r.itemHandle()
	if err != nil {
		return nil, err
	}
	return a.Review.Skip(ctx, r.Actor, h)
}

func (a *API) releaseItem(ctx context.Context, r *request) (any, error) {
	h, err := r.itemHandle()
	if err != nil {
		return nil, err
	}
	return a.Review.Release(ctx, r.Actor, h)
}

func (r *request) itemHandle() (h review.Handle, err error) {
	h.ID, err = r.id()
	if err == nil {
		h.LeaseUntil, err = r.instant("lease_until")
	}
	return h, err
}

func (r *request) wantsRawState() (bool, error) {
	text := r.query("raw_state")
	if text != "" && text != "true" && text != "false" {
		return false, problem.Malformed.Errorf("raw_state must be true or false")
	}
	return text != "false", nil
}
