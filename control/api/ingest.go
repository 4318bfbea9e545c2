package api

import (
	"context"
	"net/http"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/services"
)

// A receipt is the answer to a list of items.
type receipt interface{ Partial() bool }

// withItems makes a handler of a function that takes a list of items. The status is 207
// when only some of its items were kept. A full disk takes none, which would use up the room for deleting.
func (a *API) withItems(handle func(context.Context, *request, []byte) (receipt, error)) handler {
	return with((*request).body, func(ctx context.Context, r *request, body []byte) (any, error) {
		if a.DatabaseDisk.Full() {
			return nil, services.ErrDiskFull
		}
		result, err := handle(ctx, r, body)
		if err == nil && result.Partial() {
			return reply{status: http.StatusMultiStatus, body: result}, nil
		}
		return result, err
	})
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
	dryRun, err := r.flag("dry_run", false)
	if err != nil {
		return nil, err
	}
	return a.Ingest.Outcomes(ctx, r.sender(), body, dryRun)
}

func (a *API) addAnswers(ctx context.Context, r *request, body []byte) (any, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return a.Ingest.Answers(ctx, r.sender(), id, body)
}

func (a *API) findLatestOutcomes(ctx context.Context, r *request, in batch.LatestRequest) (any, error) {
	ids, err := a.Batches.LatestOutcomes(ctx, r.Actor.Project, in)
	return map[string][]string{"outcome_ids": ids}, err
}
