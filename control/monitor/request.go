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
	"trimset.dev/trimset/analytics/rollup"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/job"
)

const checkJob = "drift_check"

// A CheckRequest asks for a group's checks now.
type CheckRequest struct {
	ModelServed string `json:"model_served"`
}

type checkOrder struct {
	QuestionID string `json:"question_id"`
	Model      string `json:"model_served"`
}

type checkResult struct {
	ReportIDs []uuid.UUID `json:"report_ids"`
}

// StartCheck starts a job that runs every check that bears on a question, given by name or id.
func (s *Service) StartCheck(ctx context.Context, a change.Actor, ref string, r CheckRequest) (job.Job, error) {
	found, err := s.Questions.Find(ctx, a.Project, ref)
	if err != nil {
		return job.Job{}, err
	}
	if err := s.Questions.CheckModel(ctx, a.Project, found.Question, r.ModelServed); err != nil {
		return job.Job{}, err
	}
	order := checkOrder{found.Question.ID(), r.ModelServed}
	j, err := s.Jobs.Start(ctx, a, checkJob, order)
	if err != nil {
		return job.Job{}, err
	}
	return j, s.Changed(ctx, change.Change{Actor: a, Action: checkJob + ".start", Target: strconv.FormatInt(j.ID, 10), After: order})
}

func (s *Service) runCheck(ctx context.Context, task *job.Task) (any, error) {
	var order checkOrder
	if err := json.Unmarshal(task.Params, &order); err != nil {
		return nil, fmt.Errorf("reading the parameters of job %d: %w", task.ID, err)
	}
	// Whoever asks now means the decisions up to now.
	if err := rollup.Refresh(ctx, s.DB); err != nil {
		return nil, err
	}
	g, err := s.group(ctx, task.Actor.Project, drift.GroupID(order))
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
func (s *Service) Trend(ctx context.Context, project uuid.UUID, id drift.GroupID) (*drift.Trend, error) {
	g, err := s.group(ctx, project, id)
	if err != nil {
		return nil, err
	}
	return drift.Follow(ctx, s.DB, &g.Group)
}

// checkUpgrade returns at least one report.
func (s *Service) checkUpgrade(ctx context.Context, g *drift.Group) ([]*drift.Report, error) {
	reports, err := s.reportUpgrades(ctx, func(u *drift.Upgrade) bool { return u.Project == g.Project && u.Served == g.Model })
	reports = slices.DeleteFunc(reports, func(r *drift.Report) bool { return r.QuestionID != g.Question.ID() })
	if err != nil || len(reports) > 0 {
		return reports, err
	}
	reports = append(reports, drift.NoUpgrade(g))
	return reports, s.store(ctx, g.Project, reports)
}
