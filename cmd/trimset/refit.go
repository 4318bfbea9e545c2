package main

import (
	"context"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/cmd/trimset/internal/explain"
)

type refitCmd struct {
	apiFlags
	client.Refitting
}

func (c *refitCmd) Run(ctx context.Context) error {
	return c.explain(explain.Refit, func(api *client.Client) (json.RawMessage, error) {
		return c.Refit(ctx, api, display.NewProgress(os.Stderr))
	})
}
