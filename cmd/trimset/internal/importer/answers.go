package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

// Answers says how to import a file of past answers with their labels, in the terms of the command line.
type Answers struct {
	Question string    `required:"" placeholder:"NAME" help:"The question that was asked."`
	Model    string    `help:"The model that answered, as its replies name it. Needed unless the file names it."`
	Type     wire.Type `enum:",noul,choice,score" default:"" placeholder:"TYPE" help:"For a question made from the file: score reads its columns as levels, lowest first."`
	Options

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

// An answerFile is a file of past answers on its way.
type answerFile struct {
	*dataset.Answers
	api   *client.Client
	name  string // that its records are asked under
	group string // the question or family among whose decisions they count
	made  bool   // the question, from the file
}

// Import sends the rows of r as decisions with their labels.
func (o Answers) Import(ctx context.Context, api *client.Client, r io.Reader) (*Summary, error) {
	defer api.Progress.Clear()
	run, err := newRun(api, o.Name, o.DryRun)
	if err != nil {
		return nil, err
	}
	f, err := o.open(ctx, api, r)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	view, err := client.Get[project.View](ctx, api, client.Admin("project"))
	if err != nil {
		return nil, unsent(err)
	}
	found, fates, err := f.plan(ctx, view.Settings.RetentionDays)
	if err != nil {
		return nil, unsent(err)
	}
	defer fates.Close()

	summary := newSummary(o, f)
	if summary.Batch, err = run.end(ctx, record(ctx, run, f, fates, summary)); err != nil {
		return nil, err
	}
	summary.warnOfFile(f, found, view.Settings.Privacy.TagAllowlist)
	if o.DryRun && (f.made || o.Definition != nil) {
		return summary, nil
	}
	return summary, summary.warnOfQuestion(ctx, api, f.Question, found)
}

func (o Answers) open(ctx context.Context, api *client.Client, r io.Reader) (*answerFile, error) {
	f := &answerFile{api: api, name: o.Question}
	q, family, err := o.findQuestion(ctx, f)
	if err != nil {
		return nil, err
	}
	api.Progress.Show("Reading the file")
	f.Answers, err = dataset.OpenAnswers(ctx, r, dataset.AnswerSettings{
		Settings: o.settings(o.TimeColumn), Name: cmp.Or(f.name, o.Question), Question: q, Family: family, Type: o.Type, Model: o.Model,
		PColumn: o.PColumn, PickColumn: o.PickColumn, Prefix: o.Prefix, Answer: o.Answer, Logits: o.Logits,
		ModelColumn: o.ModelColumn, SessionColumn: o.SessionColumn, TraceColumn: o.TraceColumn,
		CostColumn: o.CostColumn, LatencyColumn: o.LatencyColumn, TagColumns: o.TagColumn,
	})
	if err != nil {
		return nil, unsent(err)
	}
	f.made, f.group = q == nil, cmp.Or(f.Family, f.Question).ID()
	return f, nil
}

// findQuestion returns nil if one has to be made. With a definition, it also returns the family that the name stands for, if any.
func (o Answers) findQuestion(ctx context.Context, f *answerFile) (q, family *wire.Question, err error) {
	switch {
	case o.Question == "" || len([]rune(o.Question)) > wire.MaxNameLen:
		return nil, nil, fmt.Errorf("--question must have 1 to %d characters", wire.MaxNameLen)
	case len([]rune(o.Model)) > wire.MaxModelLen:
		return nil, nil, fmt.Errorf("--model has at most %d characters", wire.MaxModelLen)
	case o.Definition != nil && question.IsID(o.Question):
		return nil, nil, errors.New("with --definition, --question must be a name")
	case o.Definition != nil:
		if q, err = parseDefinition(o.Question, o.Definition); err != nil {
			return nil, nil, fmt.Errorf("--definition: %w", err)
		}
	}
	known, err := lookUp(ctx, f.api, o.Question)
	switch {
	case isUnknown(err) && !question.IsID(o.Question):
		return q, nil, nil
	case err != nil:
		return nil, nil, err
	case q != nil && known.Definition.ID() == q.FamilyID():
		return q, known.Definition, nil
	case question.IsID(o.Question):
		f.name = *cmp.Or(known.Name, new(""))
	}
	return cmp.Or(q, known.Definition), nil, nil
}

func isUnknown(err error) bool {
	refusal, ok := errors.AsType[*client.ProblemError](err)
	return ok && refusal.Status == http.StatusNotFound && refusal.Slug != ""
}
