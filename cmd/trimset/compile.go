package main

import (
	"context"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/cmd/trimset/internal/explain"
)

type compileCmd struct {
	apiFlags
	client.Compilation
	Activate bool `help:"Also submit, approve and activate it."`
}

func (c *compileCmd) Run(ctx context.Context) error {
	return c.explain(explain.Policy, func(api *client.Client) (json.RawMessage, error) {
		view, err := c.Compile(ctx, api, display.NewProgress(os.Stderr))
		if err != nil || !c.Activate {
			return view, err
		}
		return client.Activate(ctx, api, view)
	})
}
