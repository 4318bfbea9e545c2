package monitor

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"trimset.dev/trimset/control/question"
)

// sightingInterval leaves room for an alert about a new model or wording to be sent within a minute.
const sightingInterval = 10 * time.Second

// A sightingWatch has work done when a model first answers a question, or a question's name or settings change.
// While neither happens it reads next to nothing.
type sightingWatch struct {
	stamp     func(context.Context) (uint64, error)
	followers []*follower
}

// A follower is one kind of such work.
type follower struct {
	name string
	// pending reports whether there may be any. It writes nothing, and every gateway asks it.
	pending func(context.Context) (bool, error)
	// work runs on one gateway at a time, and must be safe to repeat.
	work func(context.Context) error

	settled atomic.Uint64 // the stamp at which this gateway knows that there is no more
}

// watchSightings makes families first, so that the others take a family for one question.
func (s *Service) watchSightings() {
	w := &sightingWatch{stamp: s.sightingStamp, followers: []*follower{
		{name: "families", pending: s.Questions.AnyVary, work: s.Questions.MakeFamilies},
		{name: "upgrades", pending: s.anyUpgrades, work: s.tellUpgrades},
		{name: "imports", pending: s.anyUntoldImports, work: s.tellImports},
		{name: "wordings", pending: s.anyUntoldWordings, work: s.tellWordings},
	}}
	s.Jobs.Whenever("sightings", sightingInterval, w.due, w.run)
}

func (s *Service) sightingStamp(ctx context.Context) (uint64, error) {
	sightings, errSightings := s.tables.SightingStamp(ctx)
	catalogs, errCatalogs := s.DB.Stamp(ctx, question.CatalogKind)
	return sightings + catalogs, errors.Join(errSightings, errCatalogs)
}

func (w *sightingWatch) due(ctx context.Context) (due bool, _ error) {
	err := w.eachUnsettled(ctx, func(f *follower) (settled bool, _ error) {
		pending, err := f.pending(ctx)
		due = due || pending
		return !pending, err
	})
	return due, err
}

func (w *sightingWatch) run(ctx context.Context) error {
	return w.eachUnsettled(ctx, func(f *follower) (settled bool, _ error) { return true, f.work(ctx) })
}

// eachUnsettled reads the stamp first, so that whatever arrives during a visit leads to another. One failure holds up no other follower.
func (w *sightingWatch) eachUnsettled(ctx context.Context, visit func(*follower) (settled bool, _ error)) (failures error) {
	stamp, err := w.stamp(ctx)
	if err != nil {
		return err
	}
	for _, f := range w.followers {
		if f.settled.Load() == stamp {
			continue
		}
		if settled, err := visit(f); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", f.name, err))
		} else if settled {
			f.settled.Store(stamp)
		}
	}
	return failures
}
