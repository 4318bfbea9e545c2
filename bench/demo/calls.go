package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
)

const (
	callersPerUse = 16
	chunkSize     = 1000 // the most that the outcomes route takes
)

// call sends the first n cases of a seed for each use, as the applications
// would. Once they are stored it returns the truth about them.
func (d *demo) call(ctx context.Context, model mock.Settings, uses []traffic.Use, seed uint64, n int) (_ []wire.Outcome, err error) {
	model.Delay = modelDelay
	if err := d.model.Set(model); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.model.Set(usualModel)) }()
	outcomes := make([][]wire.Outcome, callersPerUse*len(uses))
	group, groupCtx := errgroup.WithContext(ctx)
	for caller := range outcomes {
		u := uses[caller/callersPerUse]
		group.Go(func() error {
			for i := caller % callersPerUse; i < n; i += callersPerUse {
				c := u.Case(seed, i)
				if _, err := d.gateway.Ask(groupCtx, c.Request, "X-Trimset-External-Ref", c.Ref, "X-Trimset-Tags", c.Tags+","+synthetic); err != nil {
					return fmt.Errorf("asking about %s: %w", c.Ref, err)
				}
				for j, label := range c.Labels {
					outcomes[caller] = append(outcomes[caller], wire.Outcome{
						Schema: wire.OutcomeSchema, ExternalRef: c.Ref, Question: u.Setups[j].Name,
						Label: label, Source: "downstream", ObservedAt: time.Now(),
					})
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	_, err = d.gateway.Drained(ctx)
	return slices.Concat(outcomes...), err
}

// report sends outcomes, into a batch unless its id is "".
func (d *demo) report(ctx context.Context, outcomes []wire.Outcome, batchID string) error {
	type request struct {
		Outcomes []wire.Outcome `json:"outcomes"`
		BatchID  string         `json:"batch_id,omitempty"`
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for chunk := range slices.Chunk(outcomes, chunkSize) {
		group.Go(func() error {
			receipt, err := rig.Post[struct{ Matched int }](ctx, d.gateway, "/v1/outcomes", request{chunk, batchID})
			if err != nil {
				return fmt.Errorf("reporting outcomes: %w", err)
			}
			if receipt.Matched != len(chunk) {
				return fmt.Errorf("only %d of %d outcomes found their decision", receipt.Matched, len(chunk))
			}
			return nil
		})
	}
	return group.Wait()
}
