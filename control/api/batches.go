package api

import (
	"context"
	"net/http"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/store"
)

func (a *API) batchRoutes() []Route {
	return []Route{
		{"POST", "/v1/batches", apikey.Ingest, withBody(a.openBatch)},
		{"POST", "/v1/batches/{id}/close", apikey.Ingest, a.closeBatch},
		{"GET", "/v1/admin/batches", apikey.Admin, withPage(a.listBatches)},
		{"GET", "/v1/admin/batches/{batch}", apikey.Admin, a.getBatch},
		{"POST", "/v1/admin/batches/{batch}/withdraw", apikey.Admin, withBody(a.withdrawBatch)},
		{"GET", "/v1/admin/exports/imports", apikey.Admin, a.exportImports},
		{"POST", "/v1/admin/outcomes:latest", apikey.Admin, withBody(a.findLatestOutcomes)},
	}
}

func (a *API) openBatch(ctx context.Context, r *request, in batch.OpenRequest) (any, error) {
	b, err := a.Batches.Open(ctx, r.Actor, in)
	return reply{status: http.StatusCreated, body: b}, err
}

func (a *API) closeBatch(ctx context.Context, r *request) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return a.Batches.Close(ctx, r.Actor, id)
}

func (a *API) listBatches(ctx context.Context, r *request, p page.Request) (any, error) {
	return a.Batches.List(ctx, r.Actor.Project, p)
}

func (a *API) getBatch(ctx context.Context, r *request) (any, error) {
	return a.Batches.Find(ctx, r.Actor.Project, r.param("batch"))
}

func (a *API) withdrawBatch(ctx context.Context, r *request, in batch.WithdrawRequest) (any, error) {
	j, err := a.Batches.Withdraw(ctx, r.Actor, r.param("batch"), in)
	return accepted(j), err
}

func (a *API) exportImports(ctx context.Context, r *request) (any, error) {
	sel, err := r.exportSelection()
	if err != nil {
		return nil, err
	}
	lines, err := a.Batches.Imported(ctx, store.Imports{
		Project: r.Actor.Project, Question: sel.Question, ModelServed: sel.ModelServed, From: sel.From, To: sel.To,
	})
	return stream{lines: lines, log: a.Log}, err
}

func (a *API) findLatestOutcomes(ctx context.Context, r *request, in batch.LatestRequest) (any, error) {
	ids, err := a.Batches.LatestOutcomes(ctx, r.Actor.Project, in)
	return map[string][]string{"outcome_ids": ids}, err
}
