package importer

import (
	"context"
	"io"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch/imports"
)

// Outcomes says how to import a file of late labels, in the terms of the command line.
type Outcomes struct {
	Question string `required:"" help:"The question that the labels answer, by name or id."`
	Options
	IDColumn   string        `placeholder:"NAME" help:"The column of decision ids, if not decision_id."`
	TimeColumn string        `placeholder:"NAME" help:"The column that says when each label became known, if not observed_at."`
	Label      string        `xor:"label" help:"The label of every row, for a file that lists only one kind."`
	Source     string        `enum:"downstream,human_review,rule" default:"downstream" help:"Where the labels come from: downstream, human_review or rule."`
	ObservedAt client.Moment `placeholder:"TIME" help:"The date or RFC 3339 time of rows that have none. The default is now."`
	MaxListed  uint          `kong:"-"` // of Report.Unmatched
}

// Import sends the rows of r as outcomes.
func (o Outcomes) Import(ctx context.Context, api *client.Client, r io.Reader) (*Report, error) {
	defer api.Progress.Clear()
	report, err := o.importer(api).Outcomes(ctx, r, imports.OutcomeSettings{
		OutcomeSettings: dataset.OutcomeSettings{Settings: o.settings(o.TimeColumn), IDColumn: o.IDColumn, Label: o.Label, ObservedAt: o.ObservedAt.Time()},
		Name:            o.Question, Source: o.Source, MaxListed: o.MaxListed,
	})
	if err != nil {
		return nil, err
	}
	return &Report{*report}, nil
}
