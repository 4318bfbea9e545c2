package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/sheet"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

// Answers says how to import a file of past answers with their labels, in the terms of the command line.
type Answers struct {
	Options
	Question     string    `required:"" placeholder:"NAME" help:"The question that was asked."`
	Model        string    `required:"" help:"The model that answered, as its replies name it."`
	Type         wire.Type `enum:",noul,choice,score" default:"" placeholder:"TYPE" help:"For a question made from the file: score reads its columns as levels, lowest first."`
	LabelColumn  string    `help:"The column of labels, if not label."`
	PColumn      string    `name:"p-column" help:"The column of P(yes), if not p."`
	TimeColumn   string    `help:"The column that says when each answer was given, if not ts."`
	RefColumn    string    `help:"The column of references, if not external_ref."`
	IgnoreColumn []string  `sep:"none" placeholder:"NAME" help:"A column that is not an option or a level. Repeatable."`
	DryRun       bool      `help:"Check the file, and store nothing."`
	Definition   []byte    `kong:"-"` // of the question, in place of the one with that name
}

// Import sends the rows of r, which is CSV or JSON lines, as records and outcomes.
func (o Answers) Import(ctx context.Context, api *client.Client, r io.Reader) (*Summary, error) {
	defer api.Progress.Clear()
	run, err := newRun(api, o.Name, o.DryRun)
	if err != nil {
		return nil, err
	}
	f, name, err := o.prepare(ctx, api)
	if err != nil {
		return nil, err
	}
	made := f.question == nil
	if f.file, err = keep(r); err != nil {
		return nil, err
	}
	defer f.Close()
	if err := f.layOut(); err != nil {
		return nil, unsent(err)
	}
	found, err := f.check(ctx, api)
	if err != nil {
		return nil, unsent(err)
	}
	fates, err := f.plan(ctx, api, found)
	if err != nil {
		return nil, unsent(err)
	}

	summary := &Summary{
		DryRun: o.DryRun, Question: o.Question, QuestionID: f.question.ID(), Type: f.question.Type(), Model: o.Model,
		Rows: len(fates), Unlabeled: found.unlabeled, Warnings: []string{},
	}
	rec := recorder{run: run, file: f, name: name, summary: summary, labels: sender{run: run}}
	if summary.Batch, err = run.end(ctx, rec.send(ctx, fates)); err != nil {
		return nil, err
	}
	summary.warnOfFile(f, made)
	if o.DryRun && (made || o.Definition != nil) {
		return summary, nil
	}
	return summary, summary.warnOfQuestion(ctx, api, f.question, found)
}

// prepare returns a file whose question is nil if one has to be made, and the
// name that its records are asked under.
func (o Answers) prepare(ctx context.Context, api *client.Client) (f *answerFile, name string, err error) {
	f = &answerFile{Answers: o, times: timeline{
		Dates: sheet.Dates{Order: o.DateOrder, Zone: o.zone}, check: past,
		required: o.TimeColumn != "", remedy: "remove the row",
	}}
	if o.Question == "" || o.Model == "" {
		return nil, "", errors.New("--question and --model must not be empty")
	}
	if o.Definition != nil && !question.IsID(o.Question) {
		if f.question, err = parseDefinition(o.Question, o.Definition); err != nil {
			return nil, "", fmt.Errorf("--definition: %w", err)
		}
		return f, o.Question, f.findFamily(ctx, api)
	}
	known, err := lookUp(ctx, api, o.Question)
	switch {
	case o.Definition != nil:
		return nil, "", errors.New("with --definition, --question must be a name")
	case isUnknown(err) && !question.IsID(o.Question):
		return f, o.Question, nil
	case err != nil:
		return nil, "", err
	}
	f.question = known.Definition
	name = o.Question
	if question.IsID(name) {
		name = *cmp.Or(known.Name, new(""))
	}
	return f, name, nil
}

// findFamily notes whether the name stands for the family of the question that was defined.
func (f *answerFile) findFamily(ctx context.Context, api *client.Client) error {
	known, err := lookUp(ctx, api, f.Question)
	if isUnknown(err) {
		return nil
	}
	if err == nil && known.Definition.ID() == f.question.FamilyID() {
		f.family = known.Definition
	}
	return err
}

func isUnknown(err error) bool {
	refusal, ok := errors.AsType[*client.ProblemError](err)
	return ok && refusal.Status == http.StatusNotFound && refusal.Slug != ""
}

// A census counts a file's rows.
type census struct {
	entries     []entry
	unlabeled   int
	byAge       map[int]int // by whole days; an undated row is new
	first, last time.Time   // zero if the rows have no dates
}

func (c census) dated() bool { return !c.first.IsZero() }

func (c *census) add(a *answer, h hasher) {
	c.entries = append(c.entries, entry{h.content(a.probabilities, a.time, a.ref), checksumOf(a.label), int32(len(c.entries)), a.ref != ""})
	if a.label.IsZero() {
		c.unlabeled++
	}
	if !c.dated() || a.time.Before(c.first) {
		c.first = a.time
	}
	if a.time.After(c.last) {
		c.last = a.time
	}
}

// check reads a file with dates twice, since the last row may say how to read
// the first.
func (f *answerFile) check(ctx context.Context, api *client.Client) (census, error) {
	view, err := client.Get[project.View](ctx, api, client.Admin("project"))
	if err != nil {
		return census{}, err
	}
	retention, now := view.Settings.RetentionDays, time.Now()
	var c census
	var expired []int
	pass := func() error {
		c, expired = census{byAge: map[int]int{}}, nil
		return f.each(ctx, func(a *answer) error {
			api.Progress.Show("Checking line %d", a.line)
			c.add(a, f.hasher)
			age := 0
			if !a.time.IsZero() {
				age = max(int(now.Sub(a.time)/(24*time.Hour)), 0)
			}
			c.byAge[age]++
			if age >= retention && len(expired) < maxFaults {
				expired = append(expired, a.line)
			}
			return nil
		})
	}
	err = pass()
	if err == nil && f.times.Order != f.DateOrder {
		err = pass()
	}
	if err == nil && len(expired) > 0 {
		err = c.expiry(retention, expired)
	}
	return c, err
}

// from returns how many rows are at least so many days old, and the days that
// it takes to reach past all of them.
func (c census) from(days int) (rows, reach int) {
	for age, n := range c.byAge {
		if age >= days {
			rows, reach = rows+n, max(reach, age+1)
		}
	}
	return rows, reach
}
