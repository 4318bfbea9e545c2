package monitor

import (
	"context"
	"errors"
	"fmt"

	"trimset.dev/trimset/analytics/dataset"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/sink/store"
)

func (s *Service) anyUntoldWordings(ctx context.Context) (bool, error) {
	events, err := s.wordings(ctx)
	if err != nil {
		return false, err
	}
	return s.Alerts.Differ(ctx, alert.QuestionChanged, events)
}

// tellWordings keeps an alert for each pinned name that live calls have since asked in other words, until the pin moves.
func (s *Service) tellWordings(ctx context.Context) error {
	events, err := s.wordings(ctx)
	if err != nil {
		return err
	}
	return s.Alerts.Reconcile(ctx, alert.QuestionChanged, events)
}

func (s *Service) wordings(ctx context.Context) (events []alert.Event, _ error) {
	rewordings, err := s.tables.Rewordings(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range rewordings {
		summary, err := s.reworded(ctx, r)
		if err != nil {
			return nil, err
		}
		if summary != "" {
			events = append(events, alert.Event{Topic: alert.Topic{Project: r.Project, Kind: alert.QuestionChanged, QuestionID: r.Pinned, Subject: r.Name}, Summary: summary})
		}
	}
	return events, nil
}

// reworded returns "" where another alert has the remedy.
func (s *Service) reworded(ctx context.Context, r store.Rewording) (string, error) {
	old, errOld := s.Questions.Find(ctx, r.Project, r.Pinned)
	asked, errAsked := s.tables.Definitions(ctx, r.Project, r.Newest)
	newest := asked[r.Newest]
	if err := errors.Join(errOld, errAsked); err != nil || newest == nil {
		return "", err
	}
	if _, alike := dataset.Correspond(old.Question, newest); alike && dataset.IsMade(old.Question) {
		return "", nil
	}
	consequence := fmt.Sprintf("No policy or guarantee of %s applies to them: without a policy of their own they get the default action, %.100s.", r.Pinned, old.Settings.DefaultAction)
	if family := newest.FamilyID(); family != "" && family == old.Question.FamilyID() {
		// The newest list is not named, since there may be another with every call.
		return fmt.Sprintf("%s: live calls now ask it with other options. %s If the options vary from call to call, run: trimset questions set %s options_vary=true. "+
			"For one new list, find its id with trimset questions list, and run: trimset questions set ID --settings-from %[3]s", r.Name, consequence, r.Pinned), nil
	}
	return fmt.Sprintf("%s: live calls now ask it in other words, as %s. %s If yes and no, the options or the levels mean what they did, take over the settings: "+
		"trimset questions set %[2]s --settings-from %[4]s", r.Name, r.Newest, consequence, r.Pinned), nil
}
