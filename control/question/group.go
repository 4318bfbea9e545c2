package question

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// CheckModel returns a problem unless the model that a request names has answered q, if only as a candidate.
func (s *Service) CheckModel(ctx context.Context, project uuid.UUID, q *wire.Question, model string) error {
	return s.CheckModelAt(ctx, project, q, "/model_served", model)
}

// CheckModelAt is CheckModel for another member of a request.
func (s *Service) CheckModelAt(ctx context.Context, project uuid.UUID, q *wire.Question, at, model string) error {
	models, err := s.ModelsServed(ctx, project, q)
	if err != nil || slices.Contains(models, model) {
		return err
	}
	candidates, err := store.New(s.DB).ShadowModels(ctx, project, q)
	if err != nil || slices.Contains(candidates, model) {
		return err
	}
	models = slices.Compact(slices.Sorted(slices.Values(slices.Concat(models, candidates))))
	return problem.At(at, "must be a model that has answered this question: %q", models)
}

// UnknownModel returns a sentence that lists the models which have answered a question, or with "" any question,
// unless model is empty or one of them.
func (s *Service) UnknownModel(ctx context.Context, project uuid.UUID, ref, model string) (string, error) {
	if model == "" {
		return "", nil
	}
	id, what := "", "in this project"
	if ref != "" {
		found, err := s.Find(ctx, project, ref)
		if err != nil {
			return "", err
		}
		id, what = found.Question.ID(), "this question"
	}
	models, err := store.New(s.DB).ModelsLike(ctx, project, id, model)
	switch {
	case err != nil || slices.Contains(models, model):
		return "", err
	case len(models) == 0:
		return "no model has answered " + what, nil
	}
	return fmt.Sprintf("no model named %.256q has answered %s; these have: %q", model, what, models), nil
}

// Sample says which of a model's answers to the question count under its settings.
// What its policies audited is for the caller to add.
func (f Found) Sample(project uuid.UUID, model string, now time.Time) sample.Spec {
	s := f.Settings
	spec := sample.Spec{
		Group: store.Group{Project: project, Question: f.Question, Model: model}, Now: now, Pool: s.Pool,
		WindowDays: s.WindowDays, HorizonDays: s.LabelHorizonDays, ReviewDeadlineDays: s.Review.DeadlineDays,
	}
	if s.Labels != nil {
		spec.Labels = *s.Labels
	}
	if rule := s.DefaultRule; rule != nil {
		spec.DefaultRule = &sample.DefaultRule{AfterDays: rule.AfterDays, Label: rule.Label}
	}
	var since time.Time
	for _, past := range f.Entry.PastAudits {
		spec.Audits.Fractions = append(spec.Audits.Fractions, sample.Fraction{Since: since, Share: past.Fraction})
		since = past.Until
	}
	spec.Audits.Fractions = append(spec.Audits.Fractions, sample.Fraction{Since: since, Share: s.AuditFraction})
	return spec
}

// Compile returns the actions as the compiler takes them.
func (a Actions) Compile() compile.Actions {
	actions := compile.Actions{BlockOptions: a.BlockOptions, BlockFromLevel: a.BlockFromLevel, AcceptBelowLevel: a.AcceptBelowLevel}
	if a.HighMeans != nil {
		actions.HighMeans = *a.HighMeans
	}
	return actions
}
