package decision

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

const (
	pricingJob = "pricing"
	// A decision from just before its price was set may still be in a spool when the job
	// looks. So every latePriceInterval, those of the last lateWindow are looked at again.
	latePriceInterval = 20 * time.Second
	lateWindow        = 10 * time.Minute
)

// A Pricer gives a cost to the decisions that were made before their model had a price.
// A cost that a decision has is never changed.
type Pricer struct {
	DB       *db.DB
	Jobs     *job.Runner
	Projects *project.Service
}

// Register adds the job and the periodic task to Jobs.
func (s *Pricer) Register() {
	s.Jobs.Handle(pricingJob, s.run)
	s.Jobs.Whenever("late prices", latePriceInterval, s.anyLate, func(ctx context.Context) error { return s.eachLate(ctx, store.New(s.DB).PriceDecisions) })
}

// Start starts the job, which goes by the prices that the project has when it runs.
func (s *Pricer) Start(ctx context.Context, a change.Actor) error {
	_, err := s.Jobs.Start(ctx, a, pricingJob, nil)
	return err
}

func (s *Pricer) run(ctx context.Context, task *job.Task) (any, error) {
	view, err := s.Projects.Get(ctx, task.Actor)
	tables, prices := store.New(s.DB), pricesOf(view)
	var found store.Unpriced
	if err == nil && len(prices) > 0 {
		found, err = job.Once(ctx, task, func() (store.Unpriced, error) { return tables.FindUnpriced(ctx, view.ID, prices, time.Time{}) })
		if err == nil {
			err = cmp.Or(tables.PriceRollups(ctx, view.ID, prices), tables.PriceDecisions(ctx, view.ID, prices, found))
		}
	}
	return map[string]uint64{"priced": found.N}, err
}

func (s *Pricer) anyLate(ctx context.Context) (found bool, err error) {
	err = s.eachLate(ctx, func(context.Context, uuid.UUID, store.Prices, store.Unpriced) error {
		found = true
		return nil
	})
	return found, err
}

func (s *Pricer) eachLate(ctx context.Context, do func(context.Context, uuid.UUID, store.Prices, store.Unpriced) error) error {
	return project.Each(ctx, s.DB, func(p *project.Project) error {
		view, err := p.View(s.Projects.Upstreams)
		prices := pricesOf(view)
		if err != nil || len(prices) == 0 {
			return err
		}
		late, err := store.New(s.DB).FindUnpriced(ctx, p.ID, prices, time.Now().Add(-lateWindow))
		if err != nil || late.N == 0 {
			return err
		}
		return do(ctx, p.ID, prices, late)
	})
}

func pricesOf(view project.View) store.Prices {
	prices := store.Prices{}
	for model, price := range view.Settings.Prices {
		prices[model] = store.Price{Input: price.Input, CachedInput: *price.CachedInput, Output: price.Output}
	}
	return prices
}
