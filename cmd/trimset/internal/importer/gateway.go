package importer

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/imports"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/store"
)

// A gateway is an imports.Gateway behind the REST API.
type gateway struct{ api *client.Client }

func (g gateway) Settings(ctx context.Context) (project.Settings, error) {
	view, err := client.Get[project.View](ctx, g.api, client.Admin("project"))
	return view.Settings, err
}

// Question waits for a gateway's database, but a wrong address fails at once.
func (g gateway) Question(ctx context.Context, nameOrID string) (*question.View, error) {
	get := func() (*client.Question, error) { return client.FindQuestion(ctx, g.api, nameOrID) }
	q, err := get()
	if _, answered := errors.AsType[*client.ProblemError](err); answered {
		q, err = client.Retry(ctx, get)
	}
	if refusal, ok := errors.AsType[*client.ProblemError](err); ok && refusal.Status == http.StatusNotFound && refusal.Slug != "" {
		err = imports.UnknownQuestionError{Err: err}
	}
	return (*question.View)(q), err
}

func (g gateway) Imported(ctx context.Context, sel store.Selection, visit func(line []byte) error) error {
	filters := map[string]string{"question": sel.Question, "model_served": sel.ModelServed}
	if sel.From != nil {
		filters["from"], filters["to"] = sel.From.UTC().Format(time.RFC3339), sel.To.UTC().Format(time.RFC3339)
	}
	return client.Stream(ctx, g.api, client.Admin("exports", "imports"), filters, visit)
}

func (g gateway) LatestOutcomes(ctx context.Context, r batch.LatestRequest) ([]string, error) {
	type reply struct {
		IDs []string `json:"outcome_ids"`
	}
	found, err := post[reply](ctx, g.api, "/v1/admin/outcomes:latest", r)
	return found.IDs, err
}

func (g gateway) OpenBatch(ctx context.Context, r batch.OpenRequest) (batch.Batch, error) {
	return post[batch.Batch](ctx, g.api, "/v1/batches", r)
}

func (g gateway) CloseBatch(ctx context.Context, id uuid.UUID) (batch.Batch, error) {
	return post[batch.Batch](ctx, g.api, "/v1/batches/"+id.String()+"/close", nil)
}

func (g gateway) Answers(ctx context.Context, batchID uuid.UUID, body any) (decision.AnswerReceipt, error) {
	return post[decision.AnswerReceipt](ctx, g.api, "/v1/batches/"+batchID.String()+"/answers", body)
}

func (g gateway) Outcomes(ctx context.Context, body any, dryRun bool) ([]decision.Result, error) {
	path := "/v1/outcomes"
	if dryRun {
		path += "?dry_run=true"
	}
	reply, err := post[decision.OutcomeReceipt](ctx, g.api, path, body)
	refusal, ok := errors.AsType[*client.ProblemError](err)
	if !ok || len(refusal.Errors) == 0 {
		return reply.Results, err
	}
	for _, item := range refusal.Errors {
		reply.Results = append(reply.Results, decision.Result{Status: decision.Rejected, Message: &item.Message})
	}
	return reply.Results, nil
}

// post waits through an outage.
func post[T any](ctx context.Context, api *client.Client, path string, body any) (T, error) {
	return client.Retry(ctx, func() (T, error) { return client.Post[T](ctx, api, path, body) })
}
