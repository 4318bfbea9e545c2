package importer

import (
	"context"
	"io"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch/imports"
	"trimset.dev/trimset/wire"
)

// Answers says how to import a file of past answers with their labels, in the terms of the command line.
type Answers struct {
	Question string    `required:"" placeholder:"NAME" help:"The question that was asked."`
	Model    string    `help:"The model that answered, as its replies name it. Needed unless the file names it."`
	Type     wire.Type `enum:",noul,choice,score" default:"" placeholder:"TYPE" help:"For a question made from the file: score reads its columns as levels, lowest first."`
	Options

	EqualRows imports.EqualRows `enum:",same,new" default:"" placeholder:"same|new" help:"Whether rows with no reference that equal those of another batch are the same cases or new ones."`

	PColumn    string `name:"p-column" placeholder:"NAME" help:"The column of P(yes), of the pick's probability, or of a list or a reply."`
	PickColumn string `placeholder:"NAME" help:"The column of the model's pick, where only that and its probability were kept."`
	Prefix     string `placeholder:"TEXT" help:"What the names of the options' columns begin with, where the file has two such sets."`
	Answer     string `placeholder:"NAME" help:"Which answer of each reply to read, if not that with the question's name."`
	Logits     bool   `help:"The numbers are logits, or the logarithms of all the probabilities."`

	TimeColumn    string   `placeholder:"NAME" help:"The column that says when each answer was given, if not ts."`
	ModelColumn   string   `placeholder:"NAME" help:"The column of models, if not model."`
	SessionColumn string   `placeholder:"NAME" help:"The column of sessions, if not session."`
	TraceColumn   string   `placeholder:"NAME" help:"The column of trace ids, if not trace_id."`
	CostColumn    string   `placeholder:"NAME" help:"The column of costs in dollars, if not cost_usd."`
	LatencyColumn string   `placeholder:"NAME" help:"The column of latencies in milliseconds, if not latency_ms."`
	TagColumn     []string `sep:"none" placeholder:"NAME" help:"A column to store as a tag of that name. Repeatable."`

	Definition []byte `kong:"-"` // of the question, in place of the one with that name
}

// Import sends the rows of r as decisions with their labels.
func (o Answers) Import(ctx context.Context, api *client.Client, r io.Reader) (*Summary, error) {
	defer api.Progress.Clear()
	summary, err := o.importer(api).Answers(ctx, r, imports.AnswerSettings{Definition: o.Definition, EqualRows: o.EqualRows, AnswerSettings: dataset.AnswerSettings{
		Settings: o.settings(o.TimeColumn), Name: o.Question, Type: o.Type, Model: o.Model,
		PColumn: o.PColumn, PickColumn: o.PickColumn, Prefix: o.Prefix, Answer: o.Answer, Logits: o.Logits,
		ModelColumn: o.ModelColumn, SessionColumn: o.SessionColumn, TraceColumn: o.TraceColumn,
		CostColumn: o.CostColumn, LatencyColumn: o.LatencyColumn, TagColumns: o.TagColumn,
	}})
	if err != nil {
		return nil, err
	}
	return &Summary{*summary}, nil
}
