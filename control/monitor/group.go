package monitor

import (
	"context"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/internal/background"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

// A group is what the checks need, with what it takes to act on them.
type group struct {
	drift.Group
	onSuspend *gate.OnSuspend
	watch     db.Document // as it was read
}

type storedWatch struct {
	Schema string `json:"schema"`
	violation.Watch
}

func (s *Service) group(ctx context.Context, project uuid.UUID, id store.GroupID) (*group, error) {
	found, err := s.Questions.Lookup(ctx, project, id.QuestionID)
	if err != nil {
		return nil, fmt.Errorf("finding %s to check it: %w", id.QuestionID, err)
	}
	settings, spec := found.Settings, found.Sample(project, id.Model, change.Now())
	h, err := s.Policies.History(ctx, project, id.QuestionID, id.Model)
	if err != nil {
		return nil, err
	}
	g := &group{Group: drift.Group{Spec: spec, Limits: drift.Limits(settings.Drift)}, onSuspend: settings.OnSuspend}
	g.Active, err = s.Policies.Watched(ctx, project, h)
	if g.Active == nil {
		return g, err
	}
	g.Tag = violation.Tag(g.Active.Policy)
	g.Pair(sample.SecondOf(g.Active.Policy))
	return g, errors.Join(s.Policies.AddAudits(ctx, &g.Spec, h), s.loadWatch(ctx, g))
}

func (s *Service) loadWatch(ctx context.Context, g *group) (err error) {
	key := db.Key{Kind: "violation_watch", Project: g.Project, ID: g.Question.ID() + "/" + g.Model}
	var stored storedWatch
	g.watch, err = s.DB.Get(ctx, key)
	switch {
	case errors.Is(err, db.ErrNotFound):
		g.watch.Key, err = key, nil
	case err == nil:
		err = json.Unmarshal(g.watch.Body, &stored)
	}
	g.Active.Watch = &stored.Watch
	return err
}

// saveWatch yields to a check that ran at the same time, and was fed the same items.
func (s *Service) saveWatch(ctx context.Context, g *group) (err error) {
	g.watch.Body, err = json.Marshal(storedWatch{"violation_watch/1", *g.Active.Watch})
	if err == nil {
		_, err = s.DB.Swap(ctx, g.watch)
	}
	if errors.Is(err, db.ErrConflict) {
		return nil
	}
	return err
}

// checkGroup acts on the checks that ran, even if others failed.
func (s *Service) checkGroup(ctx context.Context, a change.Actor, g *group, kinds ...drift.Kind) ([]*drift.Report, error) {
	var idle []drift.Kind
	reports, failures := background.Run(func() (reports []*drift.Report, failures error) {
		reports, idle, failures = drift.Check(ctx, s.tables, &g.Group, kinds...)
		return reports, failures
	})
	failures = errors.Join(failures, s.act(ctx, a, g, reports...))
	for _, kind := range idle {
		failures = errors.Join(failures, s.Alerts.Resolve(ctx, g.topic(kind)))
	}
	return reports, failures
}

func (g *group) topic(kind drift.Kind) alert.Topic {
	return alert.Topic{Project: g.Project, Kind: alert.Kind(kind), QuestionID: g.Question.ID(), Subject: g.Model}
}

// act stores reports, and suspends and alerts as they say.
func (s *Service) act(ctx context.Context, a change.Actor, g *group, reports ...*drift.Report) (failures error) {
	if err := s.store(ctx, a.Project, reports); err != nil {
		return err
	}
	for _, r := range reports {
		if g.Active == nil || !r.Kind.Suspends() {
			failures = errors.Join(failures, s.tell(ctx, g.topic(r.Kind), r, ""))
		} else {
			failures = errors.Join(failures, s.heed(ctx, a, g, r))
		}
	}
	return failures
}

// heed acts on a report that can suspend the group's active policy.
func (s *Service) heed(ctx context.Context, a change.Actor, g *group, r *drift.Report) error {
	v, err := s.Policies.Heed(ctx, a, g.Active, r)
	if v == nil || err != nil {
		return err
	}
	// The monitors move on only once their alarm has been heeded, so a crash loses none.
	if r.Kind == drift.PolicyViolation {
		if err := s.saveWatch(ctx, g); err != nil {
			return fmt.Errorf("storing the monitors of %s: %w", r.QuestionID, err)
		}
	}
	// A quiet day is no sign that the cause has gone, and only drift can pass by itself.
	if !r.Triggered && v.Cause(r.Kind) != nil && (!r.Judged() || r.Kind != drift.ProbabilityDrift) {
		return nil
	}
	consequence := "it keeps deciding"
	if v.Stops(g.onSuspend) {
		consequence = "the default action applies"
	}
	return s.tell(ctx, g.topic(r.Kind), r, fmt.Sprintf(" Policy v%d is suspended, and %s.", g.Active.Policy.Version, consequence))
}
