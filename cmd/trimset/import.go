package main

import (
	"context"
	"fmt"

	"trimset.dev/trimset/cmd/trimset/internal/importer"
)

type importCmd struct {
	apiFlags
	importer.Answers
	File           string `arg:"" help:"The file, or - for standard input. It has label, and p or a column per option; ts and external_ref are optional."`
	DefinitionFile string `name:"definition" placeholder:"FILE" help:"A JSON file with the question as your requests have it, if the gateway has not seen it."`
}

func (c *importCmd) Run(ctx context.Context) (err error) {
	if err := c.For(c.File); err != nil {
		return err
	}
	if c.DefinitionFile != "" {
		if c.Definition, err = readDocument(c.DefinitionFile); err != nil {
			return err
		}
	}
	in, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	summary, err := c.Import(ctx, c.api, in)
	if err != nil {
		return fmt.Errorf("importing %s: %w", c.File, err)
	}
	return c.report(summary)
}
