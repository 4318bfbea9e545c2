// Package evaluator has a gateway ask models about examples, and reports on their answers.
// It checks every example and every model before any call is paid for.
package evaluator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/eval"
)

const (
	// closeTime bounds the wait for closing the batch.
	closeTime = 5 * time.Second
	// logEvery is how often progress is told where there is no terminal.
	logEvery = 10 * time.Second
)

// An Evaluation describes one in the terms of the command line.
type Evaluation struct {
	Question string   `placeholder:"NAME" help:"The question's name in your requests. The default is the definition's, or its file's. With no definition, one that the gateway has seen."`
	Model    []string `sep:"none" placeholder:"MODEL" help:"A model to ask, as your requests name it. Repeatable."`
	Upstream []string `sep:"none" placeholder:"NAME" help:"The upstream to ask, if not where the project sends the model. Give one, or one for each model."`
	Path     string   `placeholder:"PATH" help:"The path that your calls go to, if not /v1/systemone or /v1/decisions."`

	Alpha        client.Share  `default:"5%" placeholder:"SHARE" help:"The most errors to allow, such as 0.02 or 2%. The default is 5%."`
	MinAutomated *client.Share `placeholder:"SHARE" help:"Fail unless each model certifies this much automation."`
	MinAccuracy  *client.Share `placeholder:"SHARE" help:"Fail unless each model is right this often."`
	client.Actions

	Concurrency int    `default:"8" help:"The most calls at once, up to 64."`
	DryRun      bool   `help:"Check everything and count the calls, but make none."`
	Name        string `help:"The name of the batch, by which it can be withdrawn. The default is the file's."`

	FromHistory bool   `help:"Take the examples from the question's sample of live calls, where raw states are stored."`
	SampleOf    string `placeholder:"MODEL" help:"With --from-history: the model whose sample it is, if several have answered."`
	Limit       int    `default:"5000" help:"With --from-history: thin the sample to about this many at most."`
	Columns

	Definition     []byte `kong:"-"` // nil for the question that the gateway knows
	DefinitionName string `kong:"-"` // for a question that nothing else names
}

// Validate checks the flags against each other.
func (o *Evaluation) Validate() error {
	switch models, upstreams := len(o.Model), len(o.Upstream); {
	case o.Concurrency < 1 || o.Concurrency > eval.MaxConcurrency:
		return fmt.Errorf("--concurrency must be from 1 to %d", eval.MaxConcurrency)
	case models > 1 && upstreams > 1 && models != upstreams:
		return errors.New("give one --upstream, or one for each --model")
	case o.SampleOf != "" && !o.FromHistory:
		return errors.New("--sample-of needs --from-history")
	case o.CountFrom != nil && *o.CountFrom != 0 && *o.CountFrom != 1:
		return errors.New("--count-from must be 0 or 1")
	}
	return nil
}

// A run is an evaluation under way.
type run struct {
	*Evaluation
	api      *client.Client
	subject  *subject
	examples []example
	trials   []*trial
	report   Report
	logged   time.Time // when progress was last written to a log
}

// Run evaluates the examples in file, which is nil with FromHistory. Once calls have been made, it returns a report even with an error.
func (o *Evaluation) Run(ctx context.Context, api *client.Client, file io.Reader) (*Report, error) {
	defer api.Progress.Clear()
	r := &run{Evaluation: o, api: api, logged: time.Now(), report: Report{DryRun: o.DryRun, Alpha: float64(o.Alpha), Warnings: []string{}}}
	if err := r.prepare(ctx, file); err != nil {
		return nil, fmt.Errorf("no model was asked: %w", err)
	}
	if o.DryRun {
		return &r.report, r.measure(ctx)
	}
	if err := r.ask(ctx); err != nil {
		return nil, fmt.Errorf("the answers so far are stored, and the same command goes on from there: %w", err)
	}
	if err := cmp.Or(r.settle(ctx), r.measure(ctx)); err != nil {
		return nil, fmt.Errorf("the answers are stored, but: %w", err)
	}
	return &r.report, r.verdict()
}

// prepare makes every check, and finds out what is stored.
func (r *run) prepare(ctx context.Context, file io.Reader) (err error) {
	if err := batch.CheckName(r.Name); err != nil {
		return fmt.Errorf("--name %w", err)
	}
	if r.subject, err = r.findSubject(ctx); err != nil {
		return err
	}
	if r.FromHistory {
		err = r.readHistory(ctx)
	} else {
		err = r.readFile(ctx, file)
	}
	if err != nil {
		return err
	}
	if err := r.checkTarget(); err != nil {
		return err
	}
	for i := range max(len(r.Model), len(r.Upstream), 1) {
		t := &trial{model: cmp.Or(nth(r.Model, i), r.subject.model), upstream: nth(r.Upstream, i), results: make([]eval.Result, len(r.examples))}
		if err := r.recall(ctx, t); err != nil {
			return err
		}
		r.trials = append(r.trials, t)
	}
	return nil
}

// nth returns the i-th of a flag's values, or its only one.
func nth(values []string, i int) string {
	if len(values) == 0 {
		return ""
	}
	return values[min(i, len(values)-1)]
}

// ask gives each model its turn, in a batch that is opened only if there is anything to store.
func (r *run) ask(ctx context.Context) (failure error) {
	var id uuid.UUID
	for _, t := range r.trials {
		if t.done() == len(r.examples) {
			continue
		}
		if id == uuid.Nil {
			opened, err := post[batch.Batch](ctx, r.api, "/v1/batches", batch.OpenRequest{Name: r.Name})
			if err != nil {
				return err
			}
			id = opened.ID
		}
		if failure = r.askModel(ctx, t, id); failure != nil {
			break
		}
	}
	// The gateway may still be storing what was abandoned, and a closed batch counts no more.
	if id == uuid.Nil || errors.Is(failure, errAbandoned) {
		return failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTime)
	defer cancel()
	closed, err := post[batch.Batch](ctx, r.api, "/v1/batches/"+id.String()+"/close", nil)
	if err == nil && !closed.Void() {
		r.report.Batch = &closed
	}
	return cmp.Or(failure, err)
}

// post waits through an outage. Whatever an evaluation sends is harmless to repeat.
func post[T any](ctx context.Context, api *client.Client, path string, body any) (T, error) {
	return client.Retry(ctx, func() (T, error) { return client.Post[T](ctx, api, path, body) })
}

func (r *run) progress(line string) {
	r.api.Progress.Show("%s", line)
	if r.api.Progress == nil && time.Since(r.logged) >= logEvery {
		r.logged = time.Now()
		fmt.Fprintln(os.Stderr, display.Text(line))
	}
}

func (r *run) warn(format string, args ...any) {
	r.report.Warnings = append(r.report.Warnings, fmt.Sprintf(format, args...))
}
