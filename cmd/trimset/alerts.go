package main

import (
	"context"
	"errors"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
)

type alertsCmd struct {
	List        alertsListCmd        `cmd:"" help:"List the alerts."`
	Acknowledge alertsAcknowledgeCmd `cmd:"" help:"Stop an alert's reminders, or resolve a one-off event."`
	Rules       alertRulesCmd        `cmd:"" help:"Say which alerts go to which channels."`
}

type alertsListCmd struct {
	listFlags
	Status string `help:"Only those that are open, acknowledged or resolved."`
}

func (c *alertsListCmd) Run(ctx context.Context) error {
	return c.list(ctx, client.Admin("alerts"), map[string]string{"status": c.Status}, "alert_id", "status", "severity", "kind", "opened_at", "summary")
}

type alertsAcknowledgeCmd struct {
	apiFlags
	ID string `arg:"" help:"The alert's id, from 'trimset alerts list'."`
}

func (c *alertsAcknowledgeCmd) Run(ctx context.Context) error {
	return c.post(ctx, client.Admin("alerts", c.ID, "acknowledge"), struct{}{})
}

type alertRulesCmd struct {
	List   alertRulesListCmd   `cmd:"" help:"List the rules."`
	Create alertRulesCreateCmd `cmd:"" help:"Send a kind of alert to some channels."`
	Update alertRulesUpdateCmd `cmd:"" help:"Change a rule."`
	Delete alertRulesDeleteCmd `cmd:"" help:"Delete a rule. Its alerts stay."`
}

type alertRulesListCmd struct{ listFlags }

func (c *alertRulesListCmd) Run(ctx context.Context) error {
	return c.list(ctx, client.Admin("alert-rules"), nil, "rule_id", "kind", "question", "channels", "cooldown_minutes")
}

// alertRuleFlags is embedded in the commands that write a rule.
type alertRuleFlags struct {
	Channel         []string `placeholder:"NAME" help:"A channel that the operator defined. Repeat it for more."`
	Question        *string  `help:"Only the alerts of the question with this name or id. Empty means every question."`
	CooldownMinutes *int     `placeholder:"N" help:"The least time between two notices of one condition (60 in a new rule)."`
}

// members returns those of a rule that the flags give.
func (f *alertRuleFlags) members(kind string) map[string]any {
	members := map[string]any{}
	if kind != "" {
		members["kind"] = kind
	}
	if f.Channel != nil {
		members["channels"] = f.Channel
	}
	if f.Question != nil {
		members["question"] = *f.Question
		if *f.Question == "" {
			members["question"] = nil
		}
	}
	if f.CooldownMinutes != nil {
		members["cooldown_minutes"] = *f.CooldownMinutes
	}
	return members
}

type alertRulesCreateCmd struct {
	apiFlags
	alertRuleFlags
	Kind string `arg:"" help:"Such as probability_drift, policy_violation or records_dropped."`
}

func (c *alertRulesCreateCmd) Run(ctx context.Context) error {
	if len(c.Channel) == 0 {
		return errors.New("give at least one --channel")
	}
	return c.post(ctx, client.Admin("alert-rules"), c.members(c.Kind))
}

type alertRulesUpdateCmd struct {
	apiFlags
	alertRuleFlags
	ID   string `arg:"" help:"The rule's id, from 'trimset alerts rules list'."`
	Kind string `help:"The kind of alert to send."`
}

func (c *alertRulesUpdateCmd) Run(ctx context.Context) error {
	patch := c.members(c.Kind)
	if len(patch) == 0 {
		return errors.New("nothing to change; give --kind, --channel, --question or --cooldown-minutes")
	}
	return c.show(client.Patch[json.RawMessage](ctx, c.api, client.Admin("alert-rules", c.ID), patch))
}

type alertRulesDeleteCmd struct {
	apiFlags
	ID string `arg:"" help:"The rule's id, from 'trimset alerts rules list'."`
}

func (c *alertRulesDeleteCmd) Run(ctx context.Context) error {
	return c.delete(ctx, client.Admin("alert-rules", c.ID), map[string]any{"rule_id": c.ID, "deleted": true})
}
