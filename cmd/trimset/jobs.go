package main

import (
	"context"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

type jobsCmd struct {
	Show   jobsShowCmd   `cmd:"" help:"Show a job's status, and its result or error."`
	Cancel jobsCancelCmd `cmd:"" help:"Cancel a job that is queued or running."`
}

type jobArgs struct {
	apiFlags
	ID string `arg:"" help:"The job's number, from the command that started it or from 'trimset audit'."`
}

type jobsShowCmd struct{ jobArgs }

func (c *jobsShowCmd) Run(ctx context.Context) error {
	return c.get(ctx, client.Admin("jobs", c.ID))
}

type jobsCancelCmd struct{ jobArgs }

func (c *jobsCancelCmd) Run(ctx context.Context) error {
	return c.post(ctx, client.Admin("jobs", c.ID, "cancel"), nil)
}
