package api

import (
	"context"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/project"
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
	filter := project.AuditFilter{From: from, To: to, Action: r.query("action"), Target: r.query("target")}
	if text := r.query("key_id"); text != "" {
		key, err := uuid.Parse(text)
		if err != nil {
			return nil, problem.Malformed.Errorf("key_id must be a UUID")
		}
		filter.Key = &key
	}
	return a.Audit.List(ctx, r.Actor.Project, filter, p)
}

func (a *API) patchQuestion(ctx context.Context, r *request, in question.Patch) (any, error) {
	return a.Questions.Patch(ctx, r.Actor, r.param("q"), in)
}
