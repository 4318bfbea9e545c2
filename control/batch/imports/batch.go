package imports

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch"
)

// lastWord bounds the wait for closing the batch of a run that has failed.
const lastWord = 3 * time.Second

// A run is one import's batch. It is opened for the first row that is new, so a run that adds nothing has none.
type run struct {
	gateway Gateway
	name    string
	dryRun  bool
	id      *uuid.UUID

	overlaps []uuid.UUID // the batches that have some of the rows
}

func (im *Importer) newRun() (*run, error) {
	if err := batch.CheckName(im.Batch); err != nil {
		return nil, fmt.Errorf("%s %w", im.Names.Of("name"), err)
	}
	return &run{gateway: im.Gateway, name: im.Batch, dryRun: im.DryRun}, nil
}

// batchID opens the batch, unless it is open.
func (r *run) batchID(ctx context.Context) (*uuid.UUID, error) {
	if r.id == nil {
		opened, err := r.gateway.OpenBatch(ctx, batch.OpenRequest{Name: r.name, Overlaps: r.overlaps})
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
		return nil, UnsentError{failure}
	case failure != nil:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastWord)
		defer cancel()
	}
	closed, err := r.gateway.CloseBatch(ctx, *r.id)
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
