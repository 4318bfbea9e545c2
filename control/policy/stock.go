package policy

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/store"
)

// stockItems keep a count cheap enough for a page.
const stockItems = 20_000

// A Stock is what a compile would have to learn from.
type Stock struct {
	Labels  int
	AtLeast bool   // the sample is too large for all of it to have been counted
	Advice  string // why decisions do not count, and the ways out
}

// Stock counts the labels in the sample of a question and a model.
func (s *Learner) Stock(ctx context.Context, project uuid.UUID, ref, model string) (Stock, error) {
	g, err := s.group(ctx, project, ref, model)
	if err != nil {
		return Stock{}, err
	}
	spec := g.Sample(project, model, time.Now())
	if err := s.Policies.AddAudits(ctx, &spec, g.histories...); err != nil {
		return Stock{}, err
	}
	spec.MaxItems = stockItems
	items, err := sample.Load(ctx, store.New(s.DB), spec)
	if biased, ok := errors.AsType[*sample.BiasError](err); ok {
		return Stock{Advice: biased.Error()}, nil
	} else if err != nil {
		return Stock{}, err
	}
	stock := Stock{Labels: items.Labeled(), AtLeast: *items.Window.N > stockItems/3}
	if !stock.AtLeast {
		stock.Advice, err = items.Advice(ctx)
	}
	return stock, err
}
