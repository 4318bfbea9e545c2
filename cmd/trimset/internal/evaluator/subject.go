package evaluator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/dataset/definition"
	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/control/batch/eval"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// delta is that of a compile which names none.
const delta = 0.05

// A subject is the question that is evaluated.
type subject struct {
	eval.Wording
	model   string           // that its definition names
	named   *client.Question // what the name means to the gateway, or nil
	group   *client.Question // the question or family whose settings and sample its answers get
	actions compile.Actions
}

func (r *run) findSubject(ctx context.Context) (s *subject, err error) {
	s = new(subject)
	name := r.Question
	if question.IsID(name) || r.Definition == nil {
		if name == "" {
			return nil, errors.New("give --definition FILE, which holds the question as your requests have it, or --question for one that the gateway has seen")
		}
		if s.named, err = client.FindQuestion(ctx, r.api, name); err != nil {
			return nil, err
		}
		name = *cmp.Or(s.named.AskedAs, s.named.Name, new("question"))
		s.Wording = eval.Wording{Question: s.named.Definition, Name: name}
	}
	if r.Definition != nil {
		d, err := definition.Parse(r.Definition, name, r.DefinitionName)
		if err != nil {
			return nil, fmt.Errorf("--definition: %w", err)
		}
		s.Wording, s.model = eval.Wording{Question: d.Question, Name: d.Name, Template: d.Request}, d.Model
	}
	switch {
	case s.Question.IsFamily():
		return nil, errors.New("the question's options vary from call to call; give one list of them with --definition")
	case s.Name == "" || len([]rune(s.Name)) > wire.MaxNameLen:
		return nil, fmt.Errorf("name the question with --question, in 1 to %d characters", wire.MaxNameLen)
	}
	if s.named == nil {
		if s.named, err = r.find(ctx, cmp.Or(name, s.Name)); err != nil {
			return nil, err
		}
	}
	return s, r.findGroup(ctx, s)
}

// find returns nil for a question that the gateway has not seen.
func (r *run) find(ctx context.Context, ref string) (*client.Question, error) {
	q, err := client.FindQuestion(ctx, r.api, ref)
	if refusal, ok := errors.AsType[*client.ProblemError](err); ok && refusal.Status == http.StatusNotFound && refusal.Slug != "" {
		return nil, nil
	}
	return q, err
}

func (s *subject) is(q *client.Question) bool {
	return q != nil && (q.ID == s.Question.ID() || q.ID == s.Question.FamilyID())
}

func (r *run) findGroup(ctx context.Context, s *subject) (err error) {
	s.group = s.named
	if !s.is(s.named) {
		s.group, err = r.find(ctx, s.Question.ID())
	}
	if s.group == nil {
		s.group = &client.Question{ID: s.Question.ID(), Definition: s.Question}
	}
	return err
}

func (r *run) target() gate.Target {
	return gate.Target{Kind: "risk", Metric: "error_budget", Alpha: float64(r.Alpha), Delta: delta}
}

// checkTarget finds the actions that the automation is measured with.
func (r *run) checkTarget() (err error) {
	s, actions := r.subject, r.Actions
	if r.report.Labeled == 0 {
		if r.MinAccuracy != nil || r.MinAutomated != nil {
			return errors.New("--min-accuracy and --min-automated need labels, and no example has one")
		}
		if !actions.Given() {
			return nil
		}
	}
	// Each rule has the same budget, so which of the two accepts makes no difference to what they automate.
	if s.Question.Type() == wire.Noul && s.group.Settings.Actions.HighMeans == nil {
		actions.HighMeans = cmp.Or(actions.HighMeans, "block")
	}
	if s.actions, err = actions.For(s.group); err != nil {
		return err
	}
	return compile.CheckTarget(s.group.Definition, s.actions, r.target())
}

// settle saves the actions with the question, which exists by now, and finds how a compile is to name it.
func (r *run) settle(ctx context.Context) (err error) {
	s := r.subject
	if s.named, err = r.find(ctx, s.Name); err != nil {
		return err
	}
	if err := r.findGroup(ctx, s); err != nil || s.group.FirstSeen == nil || !r.Given() {
		return err
	}
	return r.Save(ctx, r.api, s.group)
}
