package api

import (
	"context"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/review"
	"trimset.dev/trimset/wire"
)

func (a *API) listItems(ctx context.Context, r *request, p page.Request) (any, error) {
	rawStates, err := r.flag("raw_state", true)
	if err != nil {
		return nil, err
	}
	return a.Review.List(ctx, r.Actor, review.Filter{Question: r.query("question"), State: review.State(r.query("state"))}, rawStates, p)
}

func (a *API) getItem(ctx context.Context, r *request, id uuid.UUID) (any, error) {
	rawState, err := r.flag("raw_state", true)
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

func (a *API) releaseItem(ctx context.Context, r *request, h review.Handle) (any, error) {
	force, err := r.flag("force", false)
	switch {
	case err != nil:
		return nil, err
	case force:
		return a.Review.Free(ctx, review.Reviewer{Actor: r.Actor, Scope: r.Scope}, h)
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
