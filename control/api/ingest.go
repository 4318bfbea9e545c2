package api

import (
	"context"
	"net/http"

	"trimset.dev/trimset/control/ingest"
	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) ingestRoutes() []Route {
	return []Route{
		{"POST", "/v1/decisions:log", apikey.Ingest, withBatch(a.logDecisions)},
		{"POST", "/v1/decisions:actions", apikey.Ingest, withBatch(a.reportActions)},
		{"POST", "/v1/outcomes", apikey.Ingest, withBatch(a.addOutcomes)},
	}
}

// A receipt is the answer to a batch.
type receipt interface{ Partial() bool }

// withBatch makes a handler of a function that takes a batch. The status is 207
// when only some of its items were kept.
func withBatch(handle func(context.Context, *request, []byte) (receipt, error)) handler {
	return func(ctx context.Context, r *request) (any, error) {
		body, err := r.body()
		if err != nil {
			return nil, err
		}
		result, err := handle(ctx, r, body)
		if err == nil && result.Partial() {
			return reply{status: http.StatusMultiStatus, body: result}, nil
		}
		return result, err
	}
}

func (r *request) sender() ingest.Sender {
	return ingest.Sender{Actor: r.Actor, Settings: r.Settings(), BundleETag: r.ETag()}
}

func (a *API) logDecisions(ctx context.Context, r *request, body []byte) (receipt, error) {
	return a.Ingest.Records(ctx, r.sender(), body)
}

func (a *API) reportActions(ctx context.Context, r *request, body []byte) (receipt, error) {
	return a.Ingest.Actions(ctx, r.sender(), body)
}

func (a *API) addOutcomes(ctx context.Context, r *request, body []byte) (receipt, error) {
	dryRun := r.query("dry_run")
	if dryRun != "" && dryRun != "true" && dryRun != "false" {
		return nil, problem.Malformed.Errorf("dry_run must be true or false")
	}
	return a.Ingest.Outcomes(ctx, r.sender(), body, dryRun == "true")
}
