package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/control/policy/phrase"
)

type questionsCmd struct {
	List     questionsListCmd     `cmd:"" help:"List the questions."`
	Show     questionsShowCmd     `cmd:"" help:"Show a question's definition, models and settings."`
	Set      questionsSetCmd      `cmd:"" help:"Change a question's name or settings."`
	Attach   questionsAttachCmd   `cmd:"" help:"Move the rows of a question that was made from a file to the one that live calls ask."`
	Coverage questionsCoverageCmd `cmd:"" help:"Show how many decisions have labels, by model and action."`
	Shadow   questionsShadowCmd   `cmd:"" aliases:"compare" help:"Compare two models, on shadow traffic or on the cases that both answered."`
}

type questionsListCmd struct{ listFlags }

func (c *questionsListCmd) Run(ctx context.Context) error {
	return c.list(ctx, client.Admin("questions"), nil, "question_id", "name", "type", "first_seen", "models.model_served")
}

type questionsShowCmd struct {
	apiFlags
	Question string `arg:"" help:"A name or an id."`
}

func (c *questionsShowCmd) Run(ctx context.Context) error {
	return c.get(ctx, client.Admin("questions", c.Question))
}

type questionsSetCmd struct {
	apiFlags
	Question     string   `arg:"" help:"A name or an id."`
	Settings     []string `arg:"" optional:"" sep:"none" name:"setting=value" help:"Such as default_action=BLOCK, options_vary=true or review.deadline_days=5. null restores a default."`
	Name         string   `help:"Pin this name to the question."`
	SettingsFrom string   `placeholder:"QUESTION" help:"First take over the settings of another wording, but none of its policies."`
}

func (c *questionsSetCmd) Run(ctx context.Context) error {
	settings, err := client.MergePatch(c.Settings)
	if err != nil {
		return err
	}
	patch := map[string]any{}
	if len(settings) > 0 {
		patch["settings"] = settings
	}
	if c.Name != "" {
		patch["name"] = c.Name
	}
	if c.SettingsFrom != "" {
		patch["settings_from"] = c.SettingsFrom
	}
	if len(patch) == 0 {
		return errors.New("nothing to change; give --name, --settings-from or SETTING=VALUE")
	}
	return c.show(client.Patch[json.RawMessage](ctx, c.api, client.Admin("questions", c.Question), patch))
}

type questionsCoverageCmd struct {
	apiFlags
	Question string `arg:"" help:"A name or an id."`
}

func (c *questionsCoverageCmd) Run(ctx context.Context) error {
	path := client.Admin("questions", c.Question, "coverage")
	if c.JSON {
		return c.get(ctx, path)
	}
	coverage, err := client.Get[struct {
		Paths []json.RawMessage
		Share float64
	}](ctx, c.api, path)
	if err != nil {
		return err
	}
	if coverage.Share < 1 {
		fmt.Fprintf(os.Stderr, "These are estimates from %s of the decisions.\n", phrase.Percent(coverage.Share))
	}
	return display.Table(os.Stdout, coverage.Paths, "model_served", "action", "decisions", "matured", "labeled", "audited_labeled", "median_delay_hours")
}

type questionsShadowCmd struct {
	apiFlags
	periodFlags
	Question  string `arg:"" help:"A name or an id."`
	Primary   string `placeholder:"MODEL" help:"The model to compare against. The default is the older of the two that were paired last."`
	Candidate string `placeholder:"MODEL" help:"The other model."`
}

func (c *questionsShadowCmd) Run(ctx context.Context) error {
	query := url.Values{"from": {c.From.String()}, "to": {c.To.String()}, "primary": {c.Primary}, "candidate": {c.Candidate}}
	return c.get(ctx, client.Admin("questions", c.Question, "shadow")+"?"+query.Encode())
}
