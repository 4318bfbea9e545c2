package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"trimset.dev/trimset/cmd/trimset/internal/evaluator"
	"trimset.dev/trimset/control/batch"
)

type evalCmd struct {
	apiFlags
	File           string `arg:"" optional:"" help:"CSV, JSON or Parquet with a state and perhaps a label in each row, or - for standard input."`
	DefinitionFile string `name:"definition" placeholder:"FILE" help:"A JSON file with the question as your requests have it, or with one whole request."`
	evaluator.Evaluation
}

func (c *evalCmd) Run(ctx context.Context) (err error) {
	if c.FromHistory == (c.File != "") {
		return errors.New("give either a file of examples or --from-history")
	}
	if c.DefinitionFile != "" {
		if c.Definition, err = readDocument(c.DefinitionFile); err != nil {
			return err
		}
		c.DefinitionName = strings.TrimSuffix(filepath.Base(c.DefinitionFile), filepath.Ext(c.DefinitionFile))
	}
	var in io.ReadCloser
	if c.File != "" {
		if in, err = openInput(c.File); err != nil {
			return err
		}
		defer in.Close()
	}
	source := cmp.Or(c.File, "history")
	if source == "-" {
		source = "stdin"
	}
	c.Name = cmp.Or(c.Name, batch.NameAfter(filepath.Base(source)))
	report, err := c.Evaluation.Run(ctx, c.api, in)
	if report == nil {
		return err
	}
	return errors.Join(c.report(report), err)
}
