package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/wire"
)

func (c *Console) compile(v *pageRequest) (string, error) {
	q, err := c.Questions.Get(v.ctx, v.project(), v.param("q"))
	if err != nil {
		return "", err
	}
	target, errTarget := readTarget(v, q)
	since, errSince := parseInstant("since", v.field("since"))
	if errSince != nil {
		errSince = fault("/since", sinceLabel, "must be a time such as 2026-01-31T09:00")
	}
	actions, errActions := c.actionChanges(v, q)
	if err := errors.Join(errTarget, errSince, errActions); err != nil {
		return "", err
	}
	j, err := c.Learn.StartCompile(v.ctx, v.Actor, q.ID, policy.CompileRequest{ModelServed: v.field("model"), Target: target, Since: since, Actions: actions})
	return v.awaiting(j, append(compileQuery(v.field), "tried", target.Kind)...), relabel(err, compileLabels)
}

const sinceLabel = "Learn from"

// settingsFields are those of a project's settings, and of a question's of any type.
var settingsFields = slices.Concat(fieldsOf(questionForm(wire.Noul)), actionFields(wire.Score), actionFields(wire.Choice), fieldsOf(projectForm(project.Available{})))

// compileLabels are what a compile's refusal may mention.
var compileLabels = []fieldset{{Fields: settingsFields}, {Fields: []field{
	{Pointer: "/since", Label: sinceLabel},
	{Pointer: "/target/by/tag", Label: tagField.Label},
	{Pointer: "/max_escalation", Label: capField.Label},
}}}

// inFormWords has the compiler's advice name fields, where it names settings.
func inFormWords(advice string) string {
	return relabel(problem.Invalid.Errorf("%s", plainNames.Replace(advice)), compileLabels).Error()
}

// plainNames are the settings that relabel cannot tell from ordinary words, or that are part of a field.
var plainNames = strings.NewReplacer("set labels to", "set “Labels cover” to", "set pool to true", "set “Pool imports” to yes", "default_rule.after_days", "default_rule")

// actionChanges returns what the form says of the question's actions, which is saved only with a draft.
func (c *Console) actionChanges(v *pageRequest, q question.View) (json.RawMessage, error) {
	patch, err := c.questionChanges(v, q, actionForm(q.Type))
	if err != nil || patch.Settings == nil {
		return nil, err
	}
	var settings struct{ Actions json.RawMessage }
	err = json.Unmarshal(patch.Settings, &settings)
	return settings.Actions, err
}

func actionForm(t wire.Type) []fieldset { return []fieldset{{Fields: actionFields(t)}} }

type jobResult struct {
	PolicyID        string                   `json:"policy_id"`
	Infeasible      *struct{ Detail string } `json:"infeasible"`
	NotEnoughLabels *struct{ Detail string } `json:"not_enough_labels"`
}

// resultOf returns nil, and gives the page the reason, if the labels could not give what was asked for.
func resultOf(v *pageRequest, done *job.Job) *jobResult {
	var result jobResult
	_ = json.Unmarshal(*done.Result, &result) // Another kind of job has none of these members.
	if refusal := cmp.Or(result.Infeasible, result.NotEnoughLabels); refusal != nil {
		v.Problem = problem.Invalid.Errorf("%s", inFormWords(refusal.Detail))
		return nil
	}
	return &result
}
