package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

type decisionsCmd struct {
	List   decisionsListCmd   `cmd:"" help:"List decisions, newest first."`
	Show   decisionsShowCmd   `cmd:"" help:"Show a decision with its labels."`
	Failed decisionsFailedCmd `cmd:"" help:"List the calls that got no answers, newest first."`
}

// callFlags is embedded in each command that picks decisions or failed calls.
type callFlags struct {
	ExternalRef nonEmpty `help:"Only those with this reference."`
	Session     nonEmpty `help:"Only those of this session."`
	TraceID     nonEmpty `help:"Only those of this trace."`
	Tag         []string `sep:"none" placeholder:"KEY=VALUE" help:"Only those with this tag. Repeat it for several."`
	periodFlags
}

// nonEmpty is a filter. An empty one, as from a shell variable that is not set, would select everything.
type nonEmpty string

func (s *nonEmpty) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("must not be empty")
	}
	*s = nonEmpty(text)
	return nil
}

// tagged adds the tags to a path, since a map of filters cannot repeat a name.
func (f *callFlags) tagged(path string) string {
	return client.WithQuery(path, url.Values{"tag": f.Tag})
}

func (f *callFlags) filters() map[string]string {
	return f.during(map[string]string{"external_ref": string(f.ExternalRef), "session": string(f.Session), "trace_id": string(f.TraceID)})
}

// decisionFlags is embedded in each command that picks decisions.
type decisionFlags struct {
	Question string `help:"Only this question, by name or id."`
	Model    string `help:"Only those that this model answered."`
	callFlags
}

func (f *decisionFlags) filters() map[string]string {
	filters := f.callFlags.filters()
	filters["question"], filters["model_served"] = f.Question, f.Model
	return filters
}

type decisionsListCmd struct {
	listFlags
	decisionFlags
	Action    string `help:"Only this action, such as BLOCK or SELECT:search."`
	Outcome   string `enum:",pending,right,wrong" default:"" help:"Only those that are pending, right or wrong."`
	RequestID string `help:"Only those of this call."`
}

func (c *decisionsListCmd) Run(ctx context.Context) error {
	filters := c.filters()
	filters["action"], filters["outcome"], filters["request_id"] = c.Action, c.Outcome, c.RequestID
	return c.list(ctx, c.tagged(client.Admin("decisions")), filters,
		"decision_id", "ts", "question_name", "model_served", "verdict", "action_taken", "external_ref", "probabilities")
}

type decisionsFailedCmd struct {
	listFlags
	callFlags
}

func (c *decisionsFailedCmd) Run(ctx context.Context) error {
	return c.list(ctx, c.tagged(client.Admin("failed-calls")), c.filters(),
		"ts", "upstream", "model_requested", "question_names", "status", "reason", "latency_ms", "external_ref", "session")
}

type decisionsShowCmd struct {
	apiFlags
	ID string `arg:"" help:"The decision's id."`
}

func (c *decisionsShowCmd) Run(ctx context.Context) error {
	return c.get(ctx, client.Admin("decisions", c.ID))
}

type exportCmd struct {
	apiFlags
	decisionFlags
}

func (c *exportCmd) Run(ctx context.Context) error {
	progress := c.api.Progress
	if term.IsTerminal(int(os.Stdout.Fd())) {
		progress = nil // It would garble the lines.
	}
	defer progress.Clear()

	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	var count int64
	err := client.Stream(ctx, c.api, c.tagged(client.Admin("exports", "decisions")), c.filters(), func(line []byte) error {
		count++
		if progress.Due() {
			progress.Show("Exported %s decisions", humanize.Comma(count))
		}
		_, err := out.Write(line)
		return err
	})
	if unwritten := out.Flush(); err == nil {
		err = unwritten
	}
	if err != nil && count > 0 {
		return fmt.Errorf("the export is incomplete, at %s decisions: %w", humanize.Comma(count), err)
	}
	return err
}
