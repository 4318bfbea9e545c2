package alert

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/store"
)

const (
	// An outcome is late once it has waited joinGrace for its decision, and
	// counts for joinWindow from then on.
	joinGrace  = time.Hour
	joinWindow = 24 * time.Hour
	// maxJoinChecked is how many outcomes a check looks up, newest first.
	maxJoinChecked = 10_000
	// A backlog needs both, so that a few stray outcomes raise nothing.
	minHeld      = 20
	minHeldShare = 0.05
)

func (s *Service) checkBacklogs(ctx context.Context) error {
	return project.Each(ctx, s.DB, func(p *project.Project) error {
		held, checked, err := s.countHeld(ctx, p.ID)
		if err != nil {
			return fmt.Errorf("counting the held outcomes: %w", err)
		}
		topic := Topic{Project: p.ID, Kind: JoinBacklog}
		if held < minHeld || float64(held) < minHeldShare*float64(checked) {
			return s.Resolve(ctx, topic)
		}
		return s.Raise(ctx, Event{Topic: topic, Summary: fmt.Sprintf(
			"%d of %d recent outcomes have waited over an hour for their decision. Check their decision_id, or their external_ref and question.", held, checked)})
	})
}

func (s *Service) countHeld(ctx context.Context, project uuid.UUID) (held, checked int, err error) {
	end := s.now().Add(-joinGrace)
	return store.New(s.DB).CountHeld(ctx, project, end.Add(-joinWindow), end, maxJoinChecked)
}
