package policy

import (
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/background"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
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
