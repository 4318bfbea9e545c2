package policy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/sink/store"
)

const (
	refitJob = "refit"

	// recent is how lately a model must have answered a question for them to be refitted.
	recent = 7 * day
	// maxRefitModels is how many of a question's models are, the busiest first.
	maxRefitModels = 100
)

// A RefitRequest asks for a group's next refit now. Its series stays valid however often it looks.
type RefitRequest struct {
	ModelServed string `json:"model_served"`
}

// A refitOrder is the parameters of a job that refits one group, or with none a whole project.
type refitOrder struct {
	Due   time.Time      `json:"due"`
	Group *store.GroupID `json:"group,omitempty"`
}

// id is the same for every job and attempt that has this order.
func (o refitOrder) id(what string, g *group) uuid.UUID {
	return uuid.NewSHA1(g.project, fmt.Appendf(nil, "%s/%d/%s/%s", what, o.Due.UnixMicro(), g.Question.ID(), g.model))
}

type refitResult struct {
	PolicyIDs []uuid.UUID `json:"policy_ids"` // of the proposals
}

// StartRefit starts a job that refits a group for its question's target.
func (s *Learner) StartRefit(ctx context.Context, a change.Actor, ref string, r RefitRequest) (job.Job, error) {
	g, err := s.requested(ctx, a.Project, ref, r.ModelServed)
	if err != nil {
		return job.Job{}, err
	}
	if g.Settings.Target == nil {
		return job.Job{}, problem.Invalid.Errorf("a refit is for the target in the question's settings, and they have none")
	}
	if err := s.check(ctx, a, g, g.Settings.Target); err != nil {
		return job.Job{}, err
	}
	return s.Jobs.Submit(ctx, a, "refit.start", refitJob, refitOrder{change.Now(), &store.GroupID{QuestionID: g.Question.ID(), Model: g.model}})
}

func (s *Learner) runRefit(ctx context.Context, a change.Actor, o refitOrder) (any, error) {
	if o.Group != nil {
		return s.refitGroup(ctx, a, o, *o.Group)
	}
	groups, failures := s.busyGroups(ctx, a.Project)
	done := refitResult{PolicyIDs: []uuid.UUID{}}
	for _, busy := range groups {
		r, err := s.refitGroup(ctx, a, o, busy)
		p, isProblem := errors.AsType[*problem.Error](err)
		switch {
		case r.PolicyID != nil:
			done.PolicyIDs = append(done.PolicyIDs, *r.PolicyID)
		case err == nil, isProblem && p.Status < 500: // trying again would not help
			s.Log.Info("a refit has nothing to propose; trimset refit says why", zap.Stringer("project_id", a.Project),
				zap.String("question_id", busy.QuestionID), zap.String("model_served", busy.Model))
		default:
			failures = errors.Join(failures, fmt.Errorf("refitting %s with %q: %w", busy.QuestionID, busy.Model, err))
		}
	}
	return done, failures
}

func (s *Learner) refitGroup(ctx context.Context, a change.Actor, o refitOrder, busy store.GroupID) (result, error) {
	g, err := s.group(ctx, a.Project, busy.QuestionID, busy.Model)
	if err != nil {
		return result{}, err
	}
	if err := s.check(ctx, a, g, g.Settings.Target); err != nil {
		return result{}, err
	}
	order := g.order(nil, nil, defaultSeed)
	order.FitID = o.id("fit", g)
	return s.refit(ctx, a, g, order, o.id("policy", g))
}

// busyGroups returns the groups that have a target and recent traffic.
func (s *Learner) busyGroups(ctx context.Context, project uuid.UUID) ([]store.GroupID, error) {
	ids, err := s.Questions.Known(ctx, project, hasTarget)
	if err != nil {
		return nil, err
	}
	return store.New(s.DB).AnsweredGroups(ctx, project, ids, time.Now().Add(-recent), maxRefitModels)
}
