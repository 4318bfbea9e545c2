package main

import (
	"context"
	"fmt"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch"
)

type batchesCmd struct {
	List     batchesListCmd     `cmd:"" help:"List the batches, newest first."`
	Show     batchesShowCmd     `cmd:"" help:"Show a batch."`
	Withdraw batchesWithdrawCmd `cmd:"" help:"Take back a batch's decisions and labels, and restore the labels that it replaced."`
}

type batchesListCmd struct{ listFlags }

func (c *batchesListCmd) Run(ctx context.Context) error {
	return c.list(ctx, client.Admin("batches"), nil, "batch_id", "name", "state", "counts.decisions", "counts.outcomes", "key_id", "created_at")
}

type batchesShowCmd struct {
	apiFlags
	Batch string `arg:"" help:"The batch's name or id."`
}

func (c *batchesShowCmd) Run(ctx context.Context) error {
	return c.get(ctx, client.Admin("batches", c.Batch))
}

type batchesWithdrawCmd struct {
	batchesShowCmd
	Reason string `required:"" help:"Why, for the audit log."`
}

func (c *batchesWithdrawCmd) Run(ctx context.Context) error {
	result, err := client.RunJob[json.RawMessage](ctx, c.api, client.Admin("batches", c.Batch, "withdraw"), batch.WithdrawRequest{Reason: c.Reason})
	if err := c.show(result, err); err != nil {
		return err
	}
	var withdrawn batch.Batch
	if err := json.Unmarshal(result, &withdrawn); err != nil {
		return err
	}
	for _, name := range withdrawn.Withdrawal.ImportAgain {
		fmt.Fprintf(os.Stderr, "trimset: warning: the batch %q had some of these rows too; import its file again before you compile, or withdraw it\n", name)
	}
	return nil
}
