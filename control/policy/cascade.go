package policy

import (
	"context"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

const (
	noCascade = "the question has no cascade; name its second model first, with trimset questions set QUESTION cascade.model=MODEL"

	chainedWarning = "The question has a cascade, and this guarantee is only for what this model decides. " +
		"The second model's answers will have none unless the two are compiled together, with a joint target."
)

// second returns the other model whose answers a target takes, if it takes any. served may name it.
func (s *Learner) second(ctx context.Context, g *group, target *gate.Target, served string) (second store.Second, err error) {
	if !target.InCascade() {
		if served != "" {
			err = problem.At("/second_model_served", "is only for a target with against or joint")
		}
		return second, err
	}
	asked := g.Settings.Cascade.Model
	if asked == nil {
		return second, problem.Invalid.Errorf(noCascade)
	}
	if served == "" {
		served, err = store.New(s.DB).ServedAs(ctx, store.Group{Project: g.project, Question: g.Question, Model: *asked})
	} else {
		err = s.Questions.CheckModelAt(ctx, g.project, g.Question, "/second_model_served", served)
	}
	switch {
	case err != nil:
		return second, err
	case served == "":
		return second, problem.Invalid.Errorf("the cascade's second model, %q, has not answered this question: wait for audits, or run trimset eval "+
			"with both models. If its answers are stored under another name, give that as --second, or second_model_served in the API", *asked)
	case served == g.model:
		return second, problem.At("/model_served", "is the cascade's second model; compile for the first")
	}
	return store.Second{Model: served, Labels: target.Against != ""}, nil
}
