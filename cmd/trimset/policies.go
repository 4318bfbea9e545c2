package main

import (
	"context"
	"fmt"
	"net/url"
	"os"

	"github.com/alecthomas/kong"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/cmd/trimset/internal/explain"
	"trimset.dev/trimset/control/policy"
)

type policiesCmd struct {
	List     policiesListCmd     `cmd:"" help:"List the policies."`
	Show     policiesShowCmd     `cmd:"" help:"Show a policy and its history."`
	Create   policiesCreateCmd   `cmd:"" help:"Write a draft, from flags or a JSON file."`
	Submit   transitionCmd       `cmd:"" help:"Propose a draft."`
	Approve  transitionCmd       `cmd:"" help:"Approve a proposed policy."`
	Activate transitionCmd       `cmd:"" help:"Put an approved policy in force, retiring the active one."`
	Reject   transitionCmd       `cmd:"" help:"Turn down a policy that has not been active. Needs --reason."`
	Retire   transitionCmd       `cmd:"" help:"Take the active policy out of force. Needs --reason."`
	Resume   transitionCmd       `cmd:"" help:"Lift the active policy's suspension. Needs --reason."`
	Diff     policiesDiffCmd     `cmd:"" help:"Compare a policy with the active one, or with another."`
	Rollback policiesRollbackCmd `cmd:"" help:"Put the previously active version back in force."`
	Bundle   policiesBundleCmd   `cmd:"" help:"Print the bundle of active policies, for 'trimset gate'."`
}

type policiesListCmd struct {
	listFlags
	Question string `help:"Only for this question, by name or id."`
	Model    string `help:"Only for this model."`
	State    string `help:"Only in this state: draft, proposed, approved, active, retired or rejected."`
}

func (c *policiesListCmd) Run(ctx context.Context) error {
	filters := map[string]string{"question": c.Question, "model_served": c.Model, "state": c.State}
	return c.list(ctx, client.Admin("policies"), filters,
		"policy.policy_id", "policy.question_name", "policy.model_served", "policy.version", "state", "guarantee_status", "deciding", "policy.created_at")
}

type policiesShowCmd struct {
	apiFlags
	ID string `arg:"" help:"The policy's id."`
}

func (c *policiesShowCmd) Run(ctx context.Context) error {
	view, err := client.Get[json.RawMessage](ctx, c.api, client.Admin("policies", c.ID))
	return c.explain(explain.PolicyFields, view, err)
}

type policiesCreateCmd struct {
	apiFlags
	client.Draft
	File     string `arg:"" optional:"" help:"A JSON file, or - for standard input: {question, model_served, rules, calibration?, option_actions?, audit_fraction?}. Flags replace its members."`
	Activate bool   `help:"Also submit, approve and activate it."`
}

func (c *policiesCreateCmd) Run(ctx context.Context) error {
	if c.File != "" {
		text, err := readDocument(c.File)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, &c.Document); err != nil {
			return fmt.Errorf("%s must hold one JSON object: %w", c.File, err)
		}
	}
	view, err := c.Create(ctx, c.api)
	if err == nil && c.Activate {
		var draft policy.View
		if err := json.Unmarshal(view, &draft); err != nil {
			return err
		}
		for _, warning := range draft.Warnings {
			fmt.Fprintln(os.Stderr, "Warning:", warning)
		}
		view, err = client.Activate(ctx, c.api, view)
	}
	return c.explain(explain.PolicyFields, view, err)
}

// transitionCmd applies the action that its command is named after.
type transitionCmd struct {
	apiFlags
	ID     string `arg:"" help:"The policy's id."`
	Reason string `help:"Why, for the policy's history."`
}

func (c *transitionCmd) Run(ctx context.Context, command *kong.Context) error {
	view, err := client.Transition(ctx, c.api, c.ID, command.Selected().Name, c.Reason)
	return c.explain(explain.PolicyFields, view, err)
}

type policiesDiffCmd struct {
	apiFlags
	ID      string `arg:"" help:"The policy's id."`
	Against string `placeholder:"ID" help:"The policy to compare it with, in place of the active one."`
}

func (c *policiesDiffCmd) Run(ctx context.Context) error {
	path := client.Admin("policies", c.ID, "diff")
	if c.Against != "" {
		path += "?against=" + url.QueryEscape(c.Against)
	}
	diff, err := client.Get[json.RawMessage](ctx, c.api, path)
	return c.explain(explain.Diff, diff, err)
}

type policiesRollbackCmd struct {
	apiFlags
	client.Group
	Reason string `required:"" help:"Why, for the policies' history."`
}

func (c *policiesRollbackCmd) Run(ctx context.Context) error {
	view, err := c.Rollback(ctx, c.api, c.Reason)
	return c.explain(explain.Policy, view, err)
}

type policiesBundleCmd struct{ apiFlags }

func (c *policiesBundleCmd) Run(ctx context.Context) error {
	c.JSON = true
	return c.get(ctx, "/v1/policies")
}
