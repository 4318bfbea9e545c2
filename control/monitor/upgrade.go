package monitor

import (
	"context"
	"errors"
	"slices"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/internal/change"
)

// reportUpgrades returns the reports on the wanted upgrades, and raises an alert for each that is new.
func (s *Service) reportUpgrades(ctx context.Context, wanted func(*drift.Upgrade) bool) (reports []*drift.Report, failures error) {
	upgrades, failures := drift.Upgrades(ctx, s.DB, change.Now())
	for _, u := range upgrades {
		if wanted(&u) {
			some, err := s.reportUpgrade(ctx, &u)
			reports, failures = append(reports, some...), errors.Join(failures, err)
		}
	}
	return reports, failures
}

func (s *Service) reportUpgrade(ctx context.Context, u *drift.Upgrade) ([]*drift.Report, error) {
	known, err := s.known(ctx, u.Project)
	if err != nil {
		return nil, err
	}
	reports, err := u.Reports(ctx, s.DB, known)
	if err != nil {
		return nil, err
	}
	stored, err := s.storedSince(ctx, u.Project, drift.SilentUpgrade, u.Since)
	if err != nil {
		return nil, err
	}
	for _, r := range reports {
		if slices.Contains(stored, r.ID) {
			continue
		}
		// The report goes last, since it marks the upgrade as told.
		topic := alert.Topic{Project: u.Project, Kind: alert.Kind(r.Kind), QuestionID: r.QuestionID, Subject: r.ModelServed}
		if err := s.tell(ctx, topic, r, ""); err != nil {
			return nil, err
		}
		if err := s.store(ctx, u.Project, []*drift.Report{r}); err != nil {
			return nil, err
		}
	}
	return reports, nil
}
