package question

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/wire"
)

// CheckModel returns a problem unless the model that a request names has answered q.
func (s *Service) CheckModel(ctx context.Context, project uuid.UUID, q *wire.Question, model string) error {
	models, err := s.ModelsServed(ctx, project, q)
	if err == nil && !slices.Contains(models, model) {
		err = problem.At("/model_served", "must be a model that has answered this question: %q", models)
	}
	return err
}

// Sample says which of a model's answers to q count under these settings.
func (s *Settings) Sample(project uuid.UUID, q *wire.Question, model string, now time.Time) sample.Spec {
	spec := sample.Spec{
		Project: project, Question: q, Model: model, Now: now,
		WindowDays: s.WindowDays, HorizonDays: s.LabelHorizonDays, ReviewDeadlineDays: s.Review.DeadlineDays,
	}
	if s.Labels != nil {
		spec.Labels = *s.Labels
	}
	if rule := s.DefaultRule; rule != nil {
		spec.DefaultRule = &sample.DefaultRule{AfterDays: rule.AfterDays, Label: rule.Label}
	}
	return spec
}
