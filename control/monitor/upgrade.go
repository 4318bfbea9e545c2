package monitor

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/sink/store"
)

func (s *Service) anyUpgrades(ctx context.Context) (bool, error) {
	upgrades, err := drift.Upgrades(ctx, s.tables, change.Now())
	return len(upgrades) > 0, err
}

func (s *Service) tellUpgrades(ctx context.Context) error {
	upgrades, failures := drift.Upgrades(ctx, s.tables, change.Now())
	for project, upgrades := range upgrades {
		_, err := s.reportUpgrades(ctx, project, upgrades)
		failures = errors.Join(failures, err)
	}
	return failures
}

// checkUpgrade returns at least one report.
func (s *Service) checkUpgrade(ctx context.Context, g *drift.Group) ([]*drift.Report, error) {
	upgrades, err := drift.Upgrades(ctx, s.tables, change.Now())
	if err != nil {
		return nil, err
	}
	reports, err := s.reportUpgrades(ctx, g.Project, slices.DeleteFunc(upgrades[g.Project], func(u store.Upgrade) bool { return u.Served != g.Model }))
	reports = slices.DeleteFunc(reports, func(r *drift.Report) bool { return r.QuestionID != g.Question.ID() })
	if err != nil || len(reports) > 0 {
		return reports, err
	}
	reports = append(reports, drift.NoUpgrade(g))
	return reports, s.store(ctx, g.Project, reports)
}

// reportUpgrades takes a project's upgrades, the oldest first. It returns their reports, and raises an alert for each that is new.
func (s *Service) reportUpgrades(ctx context.Context, project uuid.UUID, upgrades []store.Upgrade) (reports []*drift.Report, failures error) {
	if len(upgrades) == 0 {
		return nil, nil
	}
	known, errKnown := s.known(ctx, project)
	told, errTold := s.tables.TriggeredReports(ctx, project, string(drift.SilentUpgrade), upgrades[0].Seen)
	if err := errors.Join(errKnown, errTold); err != nil {
		return nil, err
	}
	for _, u := range upgrades {
		r := drift.ReportUpgrade(u, known)
		reports = append(reports, r)
		if slices.Contains(told, r.ID) {
			continue
		}
		// The report goes last, since it marks the upgrade as told.
		err := s.tell(ctx, alert.Topic{Project: project, Kind: alert.Kind(r.Kind), QuestionID: r.QuestionID, Subject: r.ModelServed}, r, "")
		if err == nil {
			err = s.store(ctx, project, []*drift.Report{r})
		}
		failures = errors.Join(failures, err)
	}
	return reports, failures
}
