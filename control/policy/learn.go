package policy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/background"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

const day = 24 * time.Hour

// A Learner turns a question's labels into fits and policies, on request and on
// each project's schedule. It activates one only where auto_activate says so.
//
// A request that cannot work is refused before a job starts. Thresholds are
// never certified on items that the policy's own map has seen.
// A job that is done twice stores one fit and one policy.
type Learner struct {
	DB        *db.DB
	Jobs      *job.Runner
	Projects  *project.Service
	Questions *question.Service
	Policies  *Service
	Batches   *batch.Service

	Log *zap.Logger

	simulations *semaphore.Weighted
}

// Register adds the jobs and periodic tasks to Jobs. It comes before any other use.
func (s *Learner) Register() {
	s.simulations = semaphore.NewWeighted(maxSimulations)
	s.Jobs.Handle(fitJob, handler(s.runFit))
	s.Jobs.Handle(compileJob, handler(s.runCompile))
	s.Jobs.Handle(refitJob, handler(s.runRefit))
	s.Jobs.Every("refits", time.Minute, s.startDueRefits)
	s.Jobs.Every("default_rules", time.Hour, s.applyDefaultRules)
	s.Jobs.Every("rechecks", time.Hour, s.recheckAll)
	s.Jobs.Every("old_fits", day, s.removeOldFits)
}

// handler runs a job at a low priority.
func handler[T any](run func(context.Context, change.Actor, T) (any, error)) job.Handler {
	return job.HandlerOf(func(ctx context.Context, task *job.Task, params T) (any, error) {
		return background.Run(func() (any, error) { return run(ctx, task.Actor, params) })
	})
}

// A group is a project's question with one model.
type group struct {
	question.Found
	project uuid.UUID
	model   string

	histories []*History // of every model, since a candidate's sample follows its primary's audits
}

// A draw picks a group's sample and its splits.
type draw struct {
	At         time.Time `json:"at"`
	WindowDays int       `json:"window_days"`
	Since      time.Time `json:"since,omitzero"`
	Seed       uint64    `json:"seed"`

	Second store.Second `json:"second,omitzero"`
}

func (s *Learner) group(ctx context.Context, project uuid.UUID, ref, model string) (*group, error) {
	found, err := s.Questions.Find(ctx, project, ref)
	if err != nil {
		return nil, err
	}
	histories, err := s.Policies.Histories(ctx, project, found.Question.ID())
	return &group{found, project, model, histories}, err
}

// requested is group for a caller, who may have mistyped the model.
func (s *Learner) requested(ctx context.Context, project uuid.UUID, ref, model string) (*group, error) {
	g, err := s.group(ctx, project, ref, model)
	if err != nil {
		return nil, err
	}
	return g, s.Questions.CheckModel(ctx, project, g.Question, model)
}

// history returns that of the group's own policies.
func (g *group) history() *History {
	if i := slices.IndexFunc(g.histories, func(h *History) bool { return h.ModelServed == g.model }); i >= 0 {
		return g.histories[i]
	}
	return new(History)
}

// load returns a draw's sample, with the tag that a target's segments go by. target may be nil.
func (s *Learner) load(ctx context.Context, g *group, d draw, target *gate.Target) (*sample.Sample, error) {
	spec := g.Sample(g.project, g.model, d.At)
	if err := s.Policies.AddAudits(ctx, &spec, g.histories...); err != nil {
		return nil, err
	}
	spec.WindowDays, spec.Since, spec.Seed = d.WindowDays, d.Since, d.Seed
	spec.Pair(d.Second)
	if target != nil && target.By != nil {
		spec.Tag = target.By.Tag
	}
	return sample.Load(ctx, store.New(s.DB), spec)
}

// A result is that of a fit, a compile or one group's refit. It has one member.
type result struct {
	FitID           *uuid.UUID                    `json:"fit_id,omitempty"`
	PolicyID        *uuid.UUID                    `json:"policy_id,omitempty"`
	Infeasible      *compile.InfeasibleError      `json:"infeasible,omitempty"`
	NotEnoughLabels *compile.NotEnoughLabelsError `json:"not_enough_labels,omitempty"`
	Unchanged       *unchanged                    `json:"unchanged,omitempty"`
}

// unchanged is the error of a refit that has nothing better to propose.
type unchanged struct {
	Detail string `json:"detail"`
}

func (u *unchanged) Error() string { return u.Detail }

// refusal returns the result for an error that says what the labels cannot give,
// with the advice of the sample, which may be nil. It returns any other error as it is.
func refusal(ctx context.Context, err error, items *sample.Sample) (r result, _ error) {
	if biased, ok := errors.AsType[*sample.BiasError](err); ok {
		return result{Infeasible: &compile.InfeasibleError{Constraint: "labels", Detail: biased.Error()}}, nil
	}
	if violated, ok := errors.AsType[*ViolatedError](err); ok {
		return result{Infeasible: &compile.InfeasibleError{Constraint: "recent_labels", Detail: violated.Error()}}, nil
	}
	var detail *string
	switch {
	case errors.As(err, &r.Unchanged):
		return r, nil
	case errors.As(err, &r.Infeasible):
		detail = &r.Infeasible.Detail
	case errors.As(err, &r.NotEnoughLabels):
		detail = &r.NotEnoughLabels.Detail
	default:
		return r, err
	}
	advice, err := items.Advice(ctx)
	*detail = strings.TrimSpace(*detail + " " + advice)
	return r, err
}
