package main

import (
	"context"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

type driftCmd struct {
	Check driftCheckCmd `cmd:"" help:"Run a question's checks now."`
	List  driftListCmd  `cmd:"" help:"List what the checks found, newest first."`
	Show  driftShowCmd  `cmd:"" help:"Show a report with all its figures."`
}

type driftCheckCmd struct {
	apiFlags
	client.Group
}

func (c *driftCheckCmd) Run(ctx context.Context) error {
	reports, err := c.Check(ctx, c.api)
	if err != nil {
		return err
	}
	return c.table(reports, "report_id", "kind", "triggered", "stats.summary")
}

type driftListCmd struct {
	listFlags
	Question  string `help:"Only this question, by name or id."`
	Model     string `help:"Only this model."`
	Kind      string `help:"Only this check, such as probability_drift."`
	Triggered bool   `help:"Only those that triggered."`
}

func (c *driftListCmd) Run(ctx context.Context) error {
	filters := map[string]string{"question": c.Question, "model_served": c.Model, "kind": c.Kind}
	if c.Triggered {
		filters["triggered"] = "true"
	}
	return c.list(ctx, client.Admin("drift-reports"), filters, "report_id", "created_at", "question_id", "model_served", "kind", "triggered", "stats.summary")
}

type driftShowCmd struct {
	apiFlags
	ID string `arg:"" help:"The report's id."`
}

func (c *driftShowCmd) Run(ctx context.Context) error {
	return c.get(ctx, client.Admin("drift-reports", c.ID))
}
