// Package control is everything that people steer: projects, keys, questions
// and policies. It joins its sub-packages into a Plane for a gateway to run.
package control

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fasthttp/router"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/control/api"
	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/batch/eval"
	"trimset.dev/trimset/control/console"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/directory"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/services"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/monitor"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/control/review"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
	"trimset.dev/trimset/sink/query"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
)

type (
	// An Upstream is a model's address, as much of it as a project may know.
	Upstream = project.Upstream
	// Status says whether a Plane can serve, and how fresh its answers are.
	Status = directory.Status
)

// rollupInterval leaves room for a rollup to be right within a minute.
const rollupInterval = 20 * time.Second

// Config is what a Plane needs.
type Config struct {
	DB        *db.DB
	DataDir   string
	Ballast   *disk.Ballast // of DataDir; may be nil
	Embedded  bool          // DB is in DataDir too
	Secret    string        // the root of the state hashes
	Upstreams []Upstream
	Channels  []*channel.Channel // for alerts
	SQL       query.ReaderConfig
	Log       *zap.Logger

	// OnFirstKeys, if set, is given the keys that Bootstrap makes. If it fails, the next Bootstrap makes others.
	OnFirstKeys func(FirstKeys) error
}

// A Plane is one gateway's control plane. Any number can share a database.
type Plane struct {
	config   Config
	services *services.Services
	opened   time.Time
	fleet    atomic.Pointer[proxy.Fleet]
}

// Open loads the last good keys and policies from the data folder. It does not
// touch the database.
func Open(c Config) (_ *Plane, err error) {
	s := &services.Services{Audit: &project.AuditLog{DB: c.DB}, SQL: query.NewReader(c.DB, c.SQL), Log: c.Log}
	if c.Embedded {
		s.DatabaseDisk = c.Ballast
	}
	p := &Plane{config: c, services: s, opened: time.Now()}
	s.Directory, err = directory.Open(directory.Config{
		DB: c.DB, Path: filepath.Join(c.DataDir, "snapshot.json"), Ballast: c.Ballast, Secret: c.Secret, Upstreams: c.Upstreams, Log: c.Log,
	})
	if err != nil {
		return nil, err
	}
	s.Projects = &project.Service{DB: c.DB, Ballast: c.Ballast, Upstreams: c.Upstreams, Changed: p.changed}
	for _, ch := range c.Channels {
		s.Projects.AlertChannels = append(s.Projects.AlertChannels, project.AlertChannel{Name: ch.Name, Kind: string(ch.Kind), Projects: ch.Projects})
	}
	s.Jobs = &job.Runner{DB: c.DB, Changed: p.changed, Log: c.Log}
	s.Questions = &question.Service{DB: c.DB, Projects: s.Projects, Changed: p.changed}
	s.Batches = &batch.Service{DB: c.DB, Jobs: s.Jobs, Questions: s.Questions, Changed: p.changed}
	s.Policies = &policy.Service{DB: c.DB, Questions: s.Questions, Batches: s.Batches, Changed: p.changed}
	s.Projects.CheckPrivacy, s.Questions.CheckChange, s.Batches.OnWithdraw = s.Policies.CheckPrivacy, s.Policies.CheckChange, s.Policies.Withdraw
	s.Decisions = &decision.Service{DB: c.DB, Questions: s.Questions, Audit: s.Audit}
	tombstones := tombstone.NewGuard(c.DB, c.Secret)
	s.Eval = &eval.Service{DB: c.DB, Batches: s.Batches, Questions: s.Questions, Policies: s.Policies, Audit: s.Audit, Tombstones: tombstones}
	if s.Ingest, err = decision.NewWriter(c.DB, s.Questions, tombstones, s.Batches, c.Log); err != nil {
		s.Directory.Close()
		return nil, err
	}
	s.Erase = &decision.Eraser{DB: c.DB, Ballast: c.Ballast, Jobs: s.Jobs, Projects: s.Projects, Secret: c.Secret, DataDir: c.DataDir}
	s.Learn = &policy.Learner{DB: c.DB, Jobs: s.Jobs, Projects: s.Projects, Questions: s.Questions, Policies: s.Policies, Batches: s.Batches, Log: c.Log}
	s.Alerts = &alert.Service{DB: c.DB, Jobs: s.Jobs, Questions: s.Questions, Channels: c.Channels, Changed: p.changed, Log: c.Log}
	s.Monitor = &monitor.Service{DB: c.DB, Jobs: s.Jobs, Projects: s.Projects, Questions: s.Questions, Policies: s.Policies, Batches: s.Batches, Alerts: s.Alerts, Changed: p.changed, Log: c.Log}
	s.Review = &review.Service{DB: c.DB, Jobs: s.Jobs, Questions: s.Questions, Ingest: s.Ingest, Audit: s.Audit, Alerts: s.Alerts, Log: c.Log}
	pricer := &decision.Pricer{DB: c.DB, Jobs: s.Jobs, Projects: s.Projects}
	s.Projects.OnPrices = pricer.Start
	for _, service := range []interface{ Register() }{pricer, s.Batches, s.Erase, s.Learn, s.Alerts, s.Monitor, s.Review} {
		service.Register()
	}
	tables := store.New(c.DB)
	s.Jobs.Whenever("rollups", rollupInterval, tables.RollupsAreStale, tables.RefreshRollups)
	s.Jobs.Every("old_forms", 24*time.Hour, func(ctx context.Context) error { return console.Tidy(ctx, c.DB) })
	return p, nil
}

// changed makes a change take effect on this gateway before it is answered.
func (p *Plane) changed(ctx context.Context, c change.Change) error {
	p.config.Log.Info("changed", zap.String("action", c.Action), zap.String("target", c.Target),
		zap.Stringer("project_id", c.Actor.Project), zap.Stringer("key_id", c.Actor.KeyID))
	if err := errors.Join(p.services.Audit.Record(ctx, c), p.services.Directory.Sync(ctx)); err != nil {
		p.config.Log.Warn("a change is stored but not yet in effect", zap.Error(err))
		return problem.Unavailable.Errorf("the change is stored, and takes effect when the database answers again")
	}
	return nil
}

// Run follows the database until ctx ends.
func (p *Plane) Run(ctx context.Context) { p.services.Directory.Run(ctx) }

// RunJobs works on jobs and periodic tasks, and sends alerts, until ctx ends.
func (p *Plane) RunJobs(ctx context.Context) {
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { p.services.Alerts.Run(ctx) })
	p.services.Jobs.Run(ctx)
}

// Alerts returns the service that takes a gateway's own alerts.
func (p *Plane) Alerts() *alert.Service { return p.services.Alerts }

// Retentions returns when each project's records expire.
func (p *Plane) Retentions(ctx context.Context) (sink.Retentions, error) {
	return p.services.Erase.Retentions(ctx)
}

// Close frees the caches, once Run has returned and no call is under way.
func (p *Plane) Close() {
	p.services.Ingest.Close()
	p.services.SQL.Close()
	p.services.Directory.Close()
}

// Directory returns the keys and projects for the proxy.
func (p *Plane) Directory() proxy.Directory { return p.services.Directory }

// Reach gives the API its way to the models, for evaluations. It comes before Mount.
func (p *Plane) Reach(models eval.Models) { p.services.Eval.Models = models }

// Status never blocks.
func (p *Plane) Status() Status { return p.services.Directory.Status() }

// Mount adds the REST API to r.
func (p *Plane) Mount(r *router.Router) { (&api.API{Services: p.services}).Mount(r) }

// MountAbsent has r answer the REST API's routes with a 503 that names the missing role.
func (p *Plane) MountAbsent(r *router.Router) { (&api.API{Services: p.services}).MountAbsent(r) }

// MountConsole adds the console to r. It shows notice on every page, and the status of its own gateway.
func (p *Plane) MountConsole(r *router.Router, notice string, status func() proxy.Status) {
	(&console.Console{Services: p.services, DB: p.config.DB, Secret: p.config.Secret, Notice: notice, Status: status}).Mount(r)
}
