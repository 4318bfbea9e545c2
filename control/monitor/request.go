package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/sink/store"
)

const checkJob = "drift_check"

// A CheckRequest asks for a group's checks now.
type CheckRequest struct {
	ModelServed string `json:"model_served"`
}

type checkResult struct {
	ReportIDs []uuid.UUID `json:"report_ids"`
}

// StartCheck starts a job that runs every check that bears on a question, given by name or id.
func (s *Service) StartCheck(ctx context.Context, a change.Actor, ref string, r CheckRequest) (job.Job, error) {
	found, err := s.Questions.Lookup(ctx, a.Project, ref)
	if err != nil {
		return job.Job{}, err
	}
	if err := s.Questions.CheckModel(ctx, a.Project, found.Question, r.ModelServed); err != nil {
		return job.Job{}, err
	}
	order := store.GroupID{QuestionID: found.Question.ID(), Model: r.ModelServed}
	j, err := s.Jobs.Start(ctx, a, checkJob, order)
	if err != nil {
		return job.Job{}, err
	}
	return j, s.Changed(ctx, change.Change{Actor: a, Action: checkJob + ".start", Target: strconv.FormatInt(j.ID, 10), After: order})
}

func (s *Service) runCheck(ctx context.Context, task *job.Task) (any, error) {
	var order store.GroupID
	if err := json.Unmarshal(task.Params, &order); err != nil {
		return nil, fmt.Errorf("reading the parameters of job %d: %w", task.ID, err)
	}
	// Whoever asks now means the decisions up to now.
	if err := s.tables.RefreshRollups(ctx); err != nil {
		return nil, err
	}
	g, err := s.group(ctx, task.Actor.Project, order)
	if err != nil {
		return nil, err
	}
	own, errOwn := s.checkGroup(ctx, task.Actor, g, drift.Kinds...)
	upgrades, errUpgrades := s.checkUpgrade(ctx, &g.Group)
	upstreams, errUpstreams := s.checkUpstreams(ctx, g.Project)
	var done checkResult
	for _, r := range slices.Concat(own, upgrades, upstreams) {
		done.ReportIDs = append(done.ReportIDs, r.ID)
	}
	return done, errors.Join(errOwn, errUpgrades, errUpstreams)
}

// Trend returns the recent answers of a model to a question, day by day.
func (s *Service) Trend(ctx context.Context, project uuid.UUID, id store.GroupID) (*drift.Trend, error) {
	g, err := s.group(ctx, project, id)
	if err != nil {
		return nil, err
	}
	return drift.Follow(ctx, s.tables, &g.Group)
}
