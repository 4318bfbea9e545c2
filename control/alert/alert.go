// Package alert keeps the alerts of projects, and tells the channels that their
// rules name. A topic's alerts and the notices that it owes are one document, so
// no alert changes without its notices being queued, and of any number of
// gateways one at a time sends a notice.
//
// Notices are looked for every 2 seconds, and each channel is sent to by itself. A
// try has 10 seconds. Pauses double from 2 to 32 seconds, and Retry-After lengthens
// one up to an hour. Any 2xx is success, and redirects are not followed. A
// recipient that a mail server defers is tried alone, 20 times in all. Waiting
// notices are dropped once no rule sends their kind to the channel.
//
// A topic keeps its newest 50 alerts, and 50 waiting notices for each channel.
// Neither retention nor a deletion removes an alert.
package alert

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
)

// A Status is how far an alert has come.
type Status string

// The statuses.
const (
	Open         Status = "open"
	Acknowledged Status = "acknowledged"
	Resolved     Status = "resolved"
)

// An Alert is one spell of a topic's condition, or one event.
type Alert struct {
	ID         uuid.UUID  `json:"alert_id"`
	RuleID     *uuid.UUID `json:"rule_id"` // the first rule that covered it
	Kind       Kind       `json:"kind"`
	Severity   Severity   `json:"severity"`
	Status     Status     `json:"status"`
	QuestionID *string    `json:"question_id"`
	Model      *string    `json:"model_served"`
	ReportID   *uuid.UUID `json:"report_id"`
	Summary    string     `json:"summary"`
	OpenedAt   time.Time  `json:"opened_at"`
	ResolvedAt *time.Time `json:"resolved_at"`
}

// at returns the alert as it stands at a time. An event lapses with no write.
func (a Alert) at(now time.Time) Alert {
	if end := a.OpenedAt.Add(eventLife); a.Kind.oneOff() && a.Status != Resolved && !now.Before(end) {
		a.Status, a.ResolvedAt = Resolved, &end
	}
	return a
}

// A Service raises, lists and sends alerts.
type Service struct {
	DB        *db.DB
	Jobs      *job.Runner
	Questions *question.Service
	Channels  []*channel.Channel
	Changed   change.Hook
	Log       *zap.Logger
	// Poll is how often Run looks for notices, 2 s if zero. The pauses after a
	// failure are multiples of it.
	Poll time.Duration

	clock func() time.Time // in place of change.Now, for tests
}

func (s *Service) now() time.Time {
	if s.clock != nil {
		return s.clock()
	}
	return change.Now()
}

// Register adds the periodic tasks to Jobs.
func (s *Service) Register() {
	s.Jobs.Every(string(RecordsDropped), spoolQuiet/2, s.settleSpools)
	s.Jobs.Every(string(JoinBacklog), time.Hour, s.checkBacklogs)
}

// List returns a project's alerts with a status, or with any if that is empty.
func (s *Service) List(ctx context.Context, project uuid.UUID, status Status, r page.Request) (list page.List[Alert], err error) {
	if !slices.Contains([]Status{"", Open, Acknowledged, Resolved}, status) {
		return list, problem.Malformed.Errorf("status must be %s, %s or %s", Open, Acknowledged, Resolved)
	}
	threads, err := s.threads(ctx, project)
	if err != nil {
		return list, err
	}
	var alerts []Alert
	now := s.now()
	for _, t := range threads {
		for _, a := range t.Alerts {
			a = a.at(now)
			if status == "" || a.Status == status {
				alerts = append(alerts, a)
			}
		}
	}
	return page.Of(alerts, r, func(a Alert) page.Position { return page.Position{Time: a.OpenedAt, ID: a.ID.String()} }), nil
}

// Acknowledge stops an open alert's reminders, and resolves it if it is of a
// one-off event. Any other alert is returned as it is.
func (s *Service) Acknowledge(ctx context.Context, a change.Actor, id uuid.UUID) (Alert, error) {
	threads, err := s.threads(ctx, a.Project)
	if err != nil {
		return Alert{}, err
	}
	unknown := problem.NotFound.Errorf("this project has no alert %s", id)
	i := slices.IndexFunc(threads, func(t thread) bool { return t.find(id) != nil })
	if i < 0 {
		return Alert{}, unknown
	}
	var before, after Alert
	_, err = db.Update(ctx, s.DB, threads[i].key, func(t *thread, _ bool) error {
		alert, now := t.find(id), s.now()
		if alert == nil {
			return unknown
		}
		before = alert.at(now)
		if before.Status == Open {
			t.acknowledge(alert, now)
		}
		after = alert.at(now)
		return nil
	})
	if err != nil || before.Status != Open {
		return after, err
	}
	return after, s.Changed(ctx, change.Change{Actor: a, Action: "alert.acknowledge", Target: id.String(), Before: before, After: after})
}

func (s *Service) threads(ctx context.Context, project uuid.UUID) ([]thread, error) {
	docs, err := s.DB.List(ctx, threadKind, project)
	threads, err := db.DecodeAll[thread](docs, err)
	for i := range threads {
		threads[i].key = docs[i].Key
	}
	return threads, err
}
