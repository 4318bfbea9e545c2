package api

import (
	"context"
	"net/http"

	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) ingestRoutes() []Route {
	return []Route{
		{"POST", "/v1/decisions:log", apikey.Ingest, withItems(a.logDecisions)},
		{"POST", "/v1/decisions:actions", apikey.Ingest, withItems(a.reportActions)},
		{"POST", "/v1/outcomes", apikey.Ingest, withItems(a.addOutcomes)},
	}
}

// A receipt is the answer to a list of items.
type receipt interface{ Partial() bool }

// withItems makes a handler of a function that takes a list of items. The status is 207
// when only some of its items were kept.
func withItems(handle func(context.Context, *request, []byte) (receipt, error)) handler {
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

func (r *request) sender() decision.Sender {
	return decision.Sender{Actor: r.Actor, Settings: r.Settings(), BundleETag: r.ETag()}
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
