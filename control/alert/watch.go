package alert

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/store"
)

const (
	// dropsPolls is how many polls a gateway waits before it reports drops again.
	dropsPolls = 30
	// dropsQuiet is how long no gateway must report drops for the alert to end.
	// All share one topic, so that a gateway that is gone leaves nothing open.
	dropsQuiet = 10 * time.Minute
	// dropsTimeout bounds one report, which writes once for each project.
	dropsTimeout = time.Minute
)

// WatchDrops raises records_dropped whenever this gateway's count of dropped
// decisions has grown, until ctx ends. A spool fills when the database is down,
// so it keeps trying. The count is not by project, so all are told, and none how many.
func (s *Service) WatchDrops(ctx context.Context, dropped func() uint64) {
	var reported uint64
	for wait := s.poll(); job.Sleep(ctx, wait); {
		wait = s.poll()
		count := dropped()
		if count == reported {
			continue
		}
		if err := s.raiseDrops(ctx); err != nil {
			s.Log.Debug("cannot report dropped records; will try again", zap.Error(err))
			continue
		}
		reported, wait = count, dropsPolls*s.poll()
	}
}

func (s *Service) raiseDrops(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dropsTimeout)
	defer cancel()
	return project.Each(ctx, s.DB, func(p *project.Project) error {
		return s.Raise(ctx, Event{
			Topic:   Topic{Project: p.ID, Kind: RecordsDropped},
			Summary: "A gateway's spool had no room and dropped records. The calls were answered, but this project's history may lack some decisions.",
		})
	})
}

func (s *Service) settleDrops(ctx context.Context) error {
	return project.Each(ctx, s.DB, func(p *project.Project) error {
		return s.resolve(ctx, Topic{Project: p.ID, Kind: RecordsDropped}, dropsQuiet)
	})
}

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
