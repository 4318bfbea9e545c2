package api

import (
	"context"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) questionRoutes() []Route {
	return []Route{
		{"GET", "/v1/admin/questions", apikey.Admin, withPage(a.listQuestions)},
		{"GET", "/v1/admin/questions/{q}", apikey.Admin, a.getQuestion},
		{"PATCH", "/v1/admin/questions/{q}", apikey.Admin, withBody(a.patchQuestion)},
	}
}

func (a *API) listQuestions(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Questions.List(ctx, r.Actor.Project, p)
}

func (a *API) getQuestion(ctx context.Context, r *request) (any, error) {
	return a.Questions.Get(ctx, r.Actor.Project, r.param("q"))
}

func (a *API) patchQuestion(ctx context.Context, r *request, in question.Patch) (any, error) {
	return a.Questions.Patch(ctx, r.Actor, r.param("q"), in)
}
