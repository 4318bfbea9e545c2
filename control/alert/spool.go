package alert

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
)

const (
	// spoolPolls is how many polls a gateway waits before it reports on its spool again.
	spoolPolls = 30
	// spoolQuiet is how long no gateway must report a kind for its alert to end.
	// All share one topic, so that a gateway that is gone leaves nothing open.
	spoolQuiet = 10 * time.Minute
	// spoolTimeout bounds one report, which writes once for each project.
	spoolTimeout = time.Minute
)

// WatchDrops raises records_dropped whenever this gateway's count of dropped
// decisions has grown, until ctx ends. A spool fills when the database is down,
// so it keeps trying. The count is not by project, so all are told, and none how many.
func (s *Service) WatchDrops(ctx context.Context, dropped func() uint64) {
	const summary = "A gateway's spool had no room and dropped records. The calls were answered, but this project's history may lack some decisions."
	var reported uint64
	for wait := s.poll(); job.Sleep(ctx, wait); {
		wait = s.poll()
		if count := dropped(); count != reported && s.tellAll(ctx, RecordsDropped, summary) {
			reported, wait = count, spoolPolls*s.poll()
		}
	}
}

// WatchSpool raises spool_filling for as long as timeLeft is not 0, until ctx ends.
func (s *Service) WatchSpool(ctx context.Context, timeLeft func() time.Duration) {
	for wait := s.poll(); job.Sleep(ctx, wait); {
		wait = s.poll()
		if left := timeLeft(); left > 0 && s.tellAll(ctx, SpoolFilling, fillingSummary(left)) {
			wait = spoolPolls * s.poll()
		}
	}
}

func fillingSummary(left time.Duration) string {
	var now time.Time
	span := strings.TrimSpace(humanize.RelTime(now, now.Add(left), "", ""))
	return fmt.Sprintf("A gateway's spool grows faster than it drains. At this pace it is full in about %s, and then drops decisions. The gateway's log may say why.", span)
}

// tellAll raises an alert in every project, and reports whether it could.
func (s *Service) tellAll(ctx context.Context, kind Kind, summary string) bool {
	ctx, cancel := context.WithTimeout(ctx, spoolTimeout)
	defer cancel()
	err := project.Each(ctx, s.DB, func(p *project.Project) error {
		return s.Raise(ctx, Event{Topic: Topic{Project: p.ID, Kind: kind}, Summary: summary})
	})
	if err != nil {
		s.Log.Debug("cannot report on the spool; will try again", zap.String("kind", string(kind)), zap.Error(err))
	}
	return err == nil
}

func (s *Service) settleSpools(ctx context.Context) error {
	return project.Each(ctx, s.DB, func(p *project.Project) error {
		return errors.Join(
			s.resolve(ctx, Topic{Project: p.ID, Kind: RecordsDropped}, spoolQuiet),
			s.resolve(ctx, Topic{Project: p.ID, Kind: SpoolFilling}, spoolQuiet),
		)
	})
}
