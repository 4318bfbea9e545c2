package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/internal/background"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/store"
)

const (
	labelInterval = 10 * time.Second
	// After a look at new labels the next waits restFactor times as long as it
	// took, but no longer than leaves time to act on a label within five minutes.
	restFactor = 4
	maxRest    = 3 * time.Minute
)

// A labelWatch knows which projects have had labels since this gateway last looked.
// Only the goroutine of the periodic task and its runs use it, in turn.
type labelWatch struct {
	store *store.Store

	// A label may overtake its decision, so each stamp is looked at twice.
	now, last, lastButOne map[uuid.UUID]uint64
	restUntil             time.Time
}

func (w *labelWatch) due(ctx context.Context) (due bool, err error) {
	if time.Now().Before(w.restUntil) {
		return false, nil
	}
	w.now, err = w.store.LabelStamps(ctx)
	for id := range w.now {
		due = due || w.hasNew(id)
	}
	return due, err
}

func (w *labelWatch) hasNew(project uuid.UUID) bool {
	return w.now[project] != w.last[project] || w.now[project] != w.lastButOne[project]
}

// heedNewLabels looks for what labels can show without waiting for the hourly
// checks: a proven violation, and that reviews have cleared a policy.
func (s *Service) heedNewLabels(ctx context.Context) error {
	start, w := time.Now(), &s.labels
	projects, err := project.List(ctx, s.DB)
	if err == nil && w.now == nil {
		w.now, err = w.store.LabelStamps(ctx)
	}
	if err != nil {
		return err
	}
	for _, p := range projects {
		if !w.hasNew(p.ID) {
			continue
		}
		if err := s.heedProject(ctx, change.Actor{Project: p.ID, ProjectName: p.Name}); err != nil {
			s.Log.Warn("cannot try a project's policies on its new labels; will try again", zap.Stringer("project_id", p.ID), zap.Error(err))
			delete(w.now, p.ID)
		}
	}
	w.last, w.lastButOne = w.now, w.last
	w.restUntil = time.Now().Add(min(restFactor*time.Since(start), maxRest))
	return ctx.Err()
}

func (s *Service) heedProject(ctx context.Context, a change.Actor) error {
	governed, failures := s.Policies.Governed(ctx, a.Project)
	for _, h := range governed {
		cause := h.Active().Cause(drift.PolicyViolation)
		if h.Active().Baseline != nil && (cause == nil || cause.Unreviewed) {
			failures = errors.Join(failures, s.heedGroup(ctx, a, h, cause != nil))
		}
	}
	return failures
}

func (s *Service) heedGroup(ctx context.Context, a change.Actor, h *policy.History, awaitsReviews bool) error {
	g, err := s.group(ctx, a.Project, store.GroupID{QuestionID: h.QuestionID, Model: h.ModelServed})
	if err != nil {
		return err
	}
	if awaitsReviews {
		_, err := s.checkGroup(ctx, a, g, drift.PolicyViolation)
		return err
	}
	r, err := background.Run(func() (*drift.Report, error) { return drift.Prove(ctx, s.tables, &g.Group) })
	if r == nil {
		return err
	}
	return s.act(ctx, a, g, r)
}
