package importer

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/batch"
)

// lastWord bounds the wait for closing the batch of a run that has failed.
const lastWord = 3 * time.Second

// A run is one import's batch. It is opened for the first row that is new, so a run that adds nothing has none.
type run struct {
	api    *client.Client
	name   string
	dryRun bool
	id     *uuid.UUID
}

func newRun(api *client.Client, name string, dryRun bool) (*run, error) {
	if err := batch.CheckName(name); err != nil {
		return nil, fmt.Errorf("--name %w", err)
	}
	return &run{api: api, name: name, dryRun: dryRun}, nil
}

// batchID opens the batch, unless it is open.
func (r *run) batchID(ctx context.Context) (*uuid.UUID, error) {
	if r.id == nil {
		opened, err := post[batch.Batch](ctx, r.api, "/v1/batches", batch.OpenRequest{Name: r.name})
		if err != nil {
			return nil, err
		}
		r.id = &opened.ID
	}
	return r.id, nil
}

// end closes the batch after the sending, which may have failed. It returns nil if nothing was added.
func (r *run) end(ctx context.Context, failure error) (*batch.Batch, error) {
	switch {
	case r.id == nil && failure == nil:
		return nil, nil
	case r.id == nil:
		return nil, unsent(failure)
	case failure != nil:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastWord)
		defer cancel()
	}
	closed, err := post[batch.Batch](ctx, r.api, "/v1/batches/"+r.id.String()+"/close", nil)
	switch {
	case failure != nil:
		return nil, fmt.Errorf("the import stopped part way, in the batch %s, and is safe to run again: %w", r.id, failure)
	case err != nil:
		return nil, fmt.Errorf("the rows were stored in the batch %s, but closing it failed: %w", r.id, err)
	case closed.State == batch.Withdrawn:
		return nil, fmt.Errorf("the batch %s was withdrawn meanwhile", r.id)
	case closed.Void():
		return nil, nil
	}
	return &closed, nil
}

// post waits through an outage. Whatever an import sends is harmless to repeat.
func post[T any](ctx context.Context, api *client.Client, path string, body any) (T, error) {
	return client.Retry(ctx, func() (T, error) { return client.Post[T](ctx, api, path, body) })
}

// mention returns the sentence that ends a line of counts, if there is a batch.
func mention(b *batch.Batch) string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf(" The batch is %s (%s).", display.Text(b.Name), b.ID)
}
