package main

import (
	"context"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/client"
	"trimset.dev/trimset/control/client/display"
	"trimset.dev/trimset/control/client/explain"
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
