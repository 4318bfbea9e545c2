package main

import (
	"context"
	"fmt"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/cmd/trimset/internal/explain"
)

type simulateCmd struct {
	apiFlags
	client.Simulation
	Candidates string `placeholder:"FILE" help:"A JSON file with up to 500 lists of rules to try. The default is a grid of 50."`
}

func (c *simulateCmd) Run(ctx context.Context) (err error) {
	if c.Candidates != "" {
		if c.Rules, err = readDocument(c.Candidates); err != nil {
			return err
		}
		if !json.Valid(c.Rules) {
			return fmt.Errorf("%s must hold one JSON array of lists of rules", c.Candidates)
		}
	}
	return c.explain(explain.Simulation, func(api *client.Client) (json.RawMessage, error) {
		return c.Simulate(ctx, api, display.NewProgress(os.Stderr))
	})
}
