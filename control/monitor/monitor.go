// Package monitor runs the drift checks, each hour and on request, and acts on
// what they find: it stores the reports, suspends guarantees, and raises and
// resolves alerts. Each scheduled run happens on one gateway only.
//
// A question and model with no active policy are checked if they had traffic in two
// days, and 100 decisions or a pinned name. A model counts as new for 7 days, and
// is reported once for each of up to 20 questions. One requested name has at most 5
// reported in a day, since more mean that its replies name something other than a
// version.
package monitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

// CheckTask names the periodic task that checks every project.
const CheckTask = "checks"

// A Service watches every project.
type Service struct {
	DB        *db.DB
	Jobs      *job.Runner
	Projects  *project.Service
	Questions *question.Service
	Policies  *policy.Service
	Batches   *batch.Service
	Alerts    *alert.Service
	Changed   change.Hook
	Log       *zap.Logger

	tables      *store.Store
	labels      labelWatch
	toldImports atomic.Uint64 // the hash of the namesakes that this gateway has told of
}

// Register adds the job and the periodic tasks to Jobs. It comes before any other use.
func (s *Service) Register() {
	s.tables = store.New(s.DB)
	s.labels.store = s.tables
	s.Jobs.Handle(checkJob, s.runCheck)
	s.Jobs.Every(CheckTask, time.Hour, s.checkAll)
	s.watchSightings()
	s.Jobs.Whenever("new_labels", labelInterval, s.labels.due, s.heedNewLabels)
	s.Policies.Observe(s.policyMoved)
}

// checkAll fails only if it cannot begin. A failure fetches another run within
// minutes, and one broken group must not have all the others checked so often.
func (s *Service) checkAll(ctx context.Context) error {
	projects, err := project.List(ctx, s.DB)
	for _, p := range projects {
		if err := s.checkProject(ctx, change.Actor{Project: p.ID, ProjectName: p.Name}); err != nil {
			s.Log.Warn("some of a project's checks failed", zap.Stringer("project_id", p.ID), zap.Error(err))
		}
	}
	// A withdrawal or a deletion settles an import too, and no sighting tells of those.
	if err := s.tellImports(ctx); err != nil {
		s.Log.Warn("the check of imports failed", zap.Error(err))
	}
	return errors.Join(err, ctx.Err())
}

func (s *Service) checkProject(ctx context.Context, a change.Actor) error {
	_, failures := s.checkUpstreams(ctx, a.Project)
	groups, err := s.groups(ctx, a.Project)
	failures = errors.Join(failures, err)
	for _, id := range groups {
		g, err := s.group(ctx, a.Project, id)
		if err == nil {
			_, err = s.checkGroup(ctx, a, g, drift.Kinds...)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// groups returns those with a policy, whose labels may come long after their traffic, and the busy ones.
func (s *Service) groups(ctx context.Context, project uuid.UUID) ([]store.GroupID, error) {
	histories, errGoverned := s.Policies.Governed(ctx, project)
	known, errKnown := s.known(ctx, project)
	if err := errors.Join(errGoverned, errKnown); err != nil {
		return nil, err
	}
	governed := make([]store.GroupID, len(histories))
	for i, h := range histories {
		governed[i] = store.GroupID{QuestionID: h.QuestionID, Model: h.ModelServed}
	}
	busy, err := drift.Busy(ctx, s.tables, project, known, time.Now())
	return append(governed, slices.DeleteFunc(busy, func(id store.GroupID) bool { return slices.Contains(governed, id) })...), err
}

func (s *Service) known(ctx context.Context, project uuid.UUID) ([]string, error) {
	return s.Questions.Known(ctx, project, func(question.Settings) bool { return true })
}

func (s *Service) checkUpstreams(ctx context.Context, project uuid.UUID) (reports []*drift.Report, failures error) {
	byName, err := drift.CheckUpstreams(ctx, s.tables, project, change.Now())
	if err != nil {
		return nil, err
	}
	reports = slices.Collect(maps.Values(byName))
	if err := s.store(ctx, project, reports); err != nil {
		return nil, err
	}
	topic := func(name string) alert.Topic {
		return alert.Topic{Project: project, Kind: alert.Kind(drift.UpstreamErrors), Subject: name}
	}
	for name, r := range byName {
		failures = errors.Join(failures, s.tell(ctx, topic(name), r, ""))
	}
	for _, u := range s.Projects.Upstreams {
		if byName[u.Name] == nil {
			failures = errors.Join(failures, s.Alerts.Resolve(ctx, topic(u.Name)))
		}
	}
	return reports, failures
}
