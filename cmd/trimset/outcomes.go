package main

import (
	"context"
	"fmt"
	"os"
	"time"
	_ "time/tzdata" // for --timezone where the system has no zones

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/cmd/trimset/internal/importer"
	"trimset.dev/trimset/cmd/trimset/internal/sheet"
)

type outcomesCmd struct {
	Import outcomesImportCmd `cmd:"" help:"Import late labels from CSV or JSON lines."`
}

type outcomesImportCmd struct {
	listFlags
	batchFlags
	File        string        `arg:"" help:"The file, or - for standard input."`
	Question    string        `required:"" help:"The question that the labels answer, by name or id."`
	RefColumn   string        `help:"The column of references, if not external_ref."`
	IDColumn    string        `help:"The column of decision ids, if not decision_id."`
	LabelColumn string        `xor:"label" help:"The column of labels, if not label."`
	TimeColumn  string        `help:"The column that says when each label became known, if not observed_at."`
	Label       string        `xor:"label" help:"The label of every row, for a file that lists only one kind."`
	Source      string        `enum:"downstream,human_review,rule" default:"downstream" help:"Where the labels come from: ${enum}."`
	ObservedAt  client.Moment `placeholder:"TIME" help:"The date or RFC 3339 time of rows that have none. The default is now."`
	DateOrder   sheet.Order   `enum:",dmy,mdy" default:"" help:"How to read 01/02/2026: dmy or mdy."`
	Timezone    string        `default:"UTC" help:"The zone of the file's times that name none, such as Europe/Berlin."`
	DryRun      bool          `help:"Say what would match, and store nothing."`
}

func (c *outcomesImportCmd) Run(ctx context.Context) error {
	api, err := c.client()
	if err != nil {
		return err
	}
	zone, err := time.LoadLocation(c.Timezone)
	if err != nil {
		return fmt.Errorf("--timezone: %w; use a name such as Europe/Berlin", err)
	}
	in, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	report, err := importer.Outcomes{
		Name: c.nameFor(c.File), Question: c.Question, Source: c.Source,
		IDColumn: c.IDColumn, RefColumn: c.RefColumn, LabelColumn: c.LabelColumn, TimeColumn: c.TimeColumn,
		Label: c.Label, ObservedAt: c.ObservedAt.Time(), DateOrder: c.DateOrder, Zone: zone,
		DryRun: c.DryRun, MaxListed: c.Limit, Progress: display.NewProgress(os.Stderr),
	}.Import(ctx, api, in)
	if err != nil {
		return fmt.Errorf("importing %s: %w", c.File, err)
	}
	if err := c.print(report); err != nil || report.Rejected == 0 {
		return err
	}
	return fmt.Errorf("the gateway rejected %d of the rows; correct them and import the file again", report.Rejected)
}

func (c *outcomesImportCmd) print(report *importer.Report) error {
	if !c.JSON {
		return report.Print(os.Stdout)
	}
	document, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return display.JSON(os.Stdout, document)
}
