package main

import (
	"context"
	"fmt"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/importer"
	"trimset.dev/trimset/control/batch"
)

type importCmd struct {
	apiFlags
	importer.Answers
	File           string `arg:"" help:"CSV, JSON or Parquet with the model's probabilities and the true labels, or - for standard input."`
	DefinitionFile string `name:"definition" placeholder:"FILE" help:"A JSON file with the question as your requests have it, if the gateway has not seen it."`
}

func (c *importCmd) Run(ctx context.Context) (err error) {
	if err := c.Resolve(c.File); err != nil {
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

type outcomesCmd struct {
	Import outcomesImportCmd `cmd:"" help:"Import late labels from CSV, JSON or Parquet."`
}

type outcomesImportCmd struct {
	listFlags
	importer.Outcomes
	File string `arg:"" help:"The file, or - for standard input."`
}

func (c *outcomesImportCmd) Run(ctx context.Context) error {
	if err := c.Resolve(c.File); err != nil {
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

type questionsAttachCmd struct {
	apiFlags
	Question string `arg:"" help:"The question that was made from a file, by name or id."`
	To       string `required:"" placeholder:"ID" help:"The question that live calls ask."`
	Model    string `help:"The name that live replies give the model which answered the file, if it was imported under another."`
}

func (c *questionsAttachCmd) Run(ctx context.Context) error {
	done, err := client.RunJob[batch.Attachment](ctx, c.api, client.Admin("questions", c.Question, "attach"), batch.AttachRequest{To: c.To, ModelServed: c.Model})
	if err != nil {
		return err
	}
	attached, err := importer.Explain(ctx, c.api, done)
	if err != nil {
		return err
	}
	return c.report(attached)
}
