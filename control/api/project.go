package api

import (
	"context"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/question"
)

func (a *API) getProject(ctx context.Context, r *request) (any, error) {
	return a.Projects.Get(ctx, r.Actor)
}

func (a *API) listKeys(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Projects.Keys(ctx, r.Actor, p)
}

func (a *API) listAudit(ctx context.Context, r *request, p page.Request) (any, error) {
	from, to, err := r.span()
	if err != nil {
		return nil, err
	}
	return a.Audit.List(ctx, r.Actor.Project, from, to, p)
}

func (a *API) patchQuestion(ctx context.Context, r *request, in question.Patch) (any, error) {
	return a.Questions.Patch(ctx, r.Actor, r.param("q"), in)
}
