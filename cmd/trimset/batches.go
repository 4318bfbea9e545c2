package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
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
	return c.show(func(api *client.Client) (json.RawMessage, error) {
		path := client.Admin("batches", c.Batch, "withdraw")
		return client.RunJob[json.RawMessage](ctx, api, path, batch.WithdrawRequest{Reason: c.Reason}, display.NewProgress(os.Stderr))
	})
}

// batchFlags is embedded in each command that imports a file.
type batchFlags struct {
	Name string `help:"The name of the batch, by which it can be withdrawn. The default is the file's."`
}

func (f *batchFlags) nameFor(file string) string {
	switch {
	case f.Name != "":
		return f.Name
	case file == "-":
		return "stdin"
	}
	name := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, filepath.Base(file)))
	return string(name[:min(len(name), batch.MaxNameLen)])
}
