package main

import (
	"context"
	"fmt"
	_ "time/tzdata" // for --timezone where the system has no zones

	"trimset.dev/trimset/cmd/trimset/internal/importer"
)

type outcomesCmd struct {
	Import outcomesImportCmd `cmd:"" help:"Import late labels from CSV or JSON lines."`
}

type outcomesImportCmd struct {
	listFlags
	importer.Outcomes
	File string `arg:"" help:"The file, or - for standard input."`
}

func (c *outcomesImportCmd) Run(ctx context.Context) error {
	if err := c.For(c.File); err != nil {
		return err
	}
	in, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	c.MaxListed = c.Limit
	report, err := c.Import(ctx, c.api, in)
	if err != nil {
		return fmt.Errorf("importing %s: %w", c.File, err)
	}
	if err := c.report(report); err != nil || report.Rejected == 0 {
		return err
	}
	return fmt.Errorf("the gateway rejected %d of the rows; correct them and import the file again", report.Rejected)
}
