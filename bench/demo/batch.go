package demo

import (
	"context"
	"fmt"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/policy"
)

const batchName = "first-day-labels.csv"

func (d *demo) openBatch(ctx context.Context) error {
	opened, err := rig.Post[batch.Batch](ctx, d.gateway, "/v1/batches", batch.OpenRequest{Name: batchName})
	if err != nil {
		return fmt.Errorf("opening a batch: %w", err)
	}
	d.batchID = opened.ID.String()
	return nil
}

func (d *demo) closeBatch(ctx context.Context) error {
	if _, err := rig.Post[json.RawMessage](ctx, d.gateway, "/v1/batches/"+d.batchID+"/close", nil); err != nil {
		return fmt.Errorf("closing the batch: %w", err)
	}
	return nil
}

func (d *demo) withdraw(ctx context.Context) error {
	q := d.question(mislabelled)
	d.say("\n11. The first day's labels for %q came as one batch, which turns out to be the wrong file.\n", q.Name)
	withdrawn, err := rig.RunJob[batch.Batch](ctx, d.gateway, "/v1/admin/batches/"+batchName+"/withdraw", batch.WithdrawRequest{Reason: "the wrong file"})
	if err != nil {
		return fmt.Errorf("withdrawing the batch: %w", err)
	}
	if q.View, err = rig.Get[policy.View](ctx, d.gateway, "/v1/admin/policies/"+q.Policy.PolicyID.String()); err != nil {
		return err
	}
	d.paragraph(fmt.Sprintf("The batch %s is %s, with its %d labels. The guarantee that rested on it is %s.",
		withdrawn.Name, withdrawn.State, withdrawn.Counts.Outcomes, q.GuaranteeStatus))
	return nil
}
