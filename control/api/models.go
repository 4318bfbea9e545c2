package api

import (
	"context"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
)

// A modelPage is a page of a list that can be narrowed to one model.
type modelPage[T any] struct {
	page.List[T]
	// UnknownModel tells a mistyped name from an empty list, and names the models that there are.
	UnknownModel string `json:"unknown_model,omitempty"`
}

// ofModel makes the handler of a list that takes model_served, and a question in its path or its query.
func ofModel[T any](a *API, list func(context.Context, *request, page.Request) (page.List[T], error), filters ...string) handler {
	return withPage(func(ctx context.Context, r *request, p page.Request) (any, error) {
		found, err := list(ctx, r, p)
		reply := modelPage[T]{List: found}
		if err == nil && len(found.Items) == 0 && p.After == nil {
			reply.UnknownModel, err = a.unknownModel(ctx, r)
		}
		return reply, err
	}, filters...)
}

func (a *API) unknownModel(ctx context.Context, r *request) (string, error) {
	ref := r.query("question")
	if r.http.UserValue("q") != nil {
		ref = r.param("q")
	}
	return a.Questions.UnknownModel(ctx, r.Actor.Project, ref, r.query("model_served"))
}

// knownModel refuses an unknown model_served, for a reply that has no room to tell of one.
func (a *API) knownModel(handle handler) handler {
	return func(ctx context.Context, r *request) (any, error) {
		unknown, err := a.unknownModel(ctx, r)
		switch {
		case err != nil:
			return nil, err
		case unknown != "":
			return nil, problem.NotFound.Errorf("%s", unknown)
		}
		return handle(ctx, r)
	}
}
