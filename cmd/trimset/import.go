package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/cmd/trimset/internal/importer"
	"trimset.dev/trimset/cmd/trimset/internal/sheet"
	"trimset.dev/trimset/wire"
)

type importCmd struct {
	apiFlags
	batchFlags
	File         string      `arg:"" help:"The file, or - for standard input. It has label, and p or a column per option; ts and external_ref are optional."`
	Question     string      `required:"" placeholder:"NAME" help:"The question that was asked."`
	Model        string      `required:"" help:"The model that answered, as its replies name it."`
	Definition   string      `placeholder:"FILE" help:"A JSON file with the question as your requests have it, if the gateway has not seen it."`
	Type         wire.Type   `enum:",noul,choice,score" default:"" placeholder:"TYPE" help:"For a question made from the file: score reads its columns as levels, lowest first."`
	LabelColumn  string      `help:"The column of labels, if not label."`
	PColumn      string      `name:"p-column" help:"The column of P(yes), if not p."`
	TimeColumn   string      `help:"The column that says when each answer was given, if not ts."`
	RefColumn    string      `help:"The column of references, if not external_ref."`
	IgnoreColumn []string    `sep:"none" placeholder:"NAME" help:"A column that is not an option or a level. Repeatable."`
	DateOrder    sheet.Order `enum:",dmy,mdy" default:"" help:"How to read 01/02/2026: dmy or mdy."`
	Timezone     string      `default:"UTC" help:"The zone of the file's times that name none, such as Europe/Berlin."`
	DryRun       bool        `help:"Check the file, and store nothing."`
}

func (c *importCmd) Run(ctx context.Context) error {
	api, err := c.client()
	if err != nil {
		return err
	}
	answers := importer.Answers{
		Name: c.nameFor(c.File), Question: c.Question, Model: c.Model, Type: c.Type, DateOrder: c.DateOrder,
		LabelColumn: c.LabelColumn, PColumn: c.PColumn, TimeColumn: c.TimeColumn, RefColumn: c.RefColumn, IgnoreColumns: c.IgnoreColumn,
		DryRun: c.DryRun, Progress: display.NewProgress(os.Stderr),
	}
	if answers.Zone, err = time.LoadLocation(c.Timezone); err != nil {
		return fmt.Errorf("--timezone: %w; use a name such as Europe/Berlin", err)
	}
	if c.Definition != "" {
		if answers.Definition, err = readDocument(c.Definition); err != nil {
			return err
		}
	}
	in, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	summary, err := answers.Import(ctx, api, in)
	switch {
	case err != nil:
		return fmt.Errorf("importing %s: %w", c.File, err)
	case c.JSON:
		return printJSON(summary)
	}
	return summary.Print(os.Stdout)
}

func printJSON(value any) error {
	document, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return display.JSON(os.Stdout, document)
}
