package main

import (
	"context"
	"fmt"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/explain"
)

type fitCmd struct {
	apiFlags
	client.Fitting
}

func (c *fitCmd) Run(ctx context.Context) error {
	fit, err := c.Fit(ctx, c.api)
	return c.explain(explain.Fit, fit, err)
}

type simulateCmd struct {
	apiFlags
	client.Simulation
	Candidates string `xor:"rules" placeholder:"FILE" help:"A JSON file with up to 500 lists of rules to try. The default is a grid of 50."`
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
	simulation, err := c.Simulate(ctx, c.api)
	return c.explain(explain.Simulation, simulation, err)
}

type compileCmd struct {
	apiFlags
	client.Compilation
	Activate bool `help:"Also submit, approve and activate it."`
}

func (c *compileCmd) Run(ctx context.Context) error {
	view, err := c.Compile(ctx, c.api)
	if err == nil && c.Activate {
		view, err = client.Activate(ctx, c.api, view)
	}
	return c.explain(explain.Policy, view, err)
}

type refitCmd struct {
	apiFlags
	client.Refitting
}

func (c *refitCmd) Run(ctx context.Context) error {
	view, err := c.Refit(ctx, c.api)
	return c.explain(explain.Refit, view, err)
}
