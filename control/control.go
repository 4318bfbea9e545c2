// Package control is everything that people steer: projects, keys, questions
// and policies. It joins its sub-packages into a Plane for a gateway to run.
package control

import (
	"context"
	"path/filepath"

	"github.com/fasthttp/router"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/api"
	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/directory"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/db"
)

type (
	// An Upstream is a model's address, as much of it as a project may know.
	Upstream = project.Upstream
	// Status says whether a Plane can serve, and how fresh its answers are.
	Status = directory.Status
)

// Config is what a Plane needs.
type Config struct {
	DB        *db.DB
	DataDir   string
	Secret    string // the root of the state hashes
	Upstreams []Upstream
	Log       *zap.Logger
}

// A Plane is one gateway's control plane. Any number can share a database.
type Plane struct {
	config    Config
	directory *directory.Directory
	api       *api.API
}

// Open loads the last good keys and policies from the data folder. It does not
// touch the database.
func Open(c Config) (*Plane, error) {
	dir, err := directory.Open(directory.Config{
		DB: c.DB, Path: filepath.Join(c.DataDir, "snapshot.json"), Secret: c.Secret, Upstreams: c.Upstreams, Log: c.Log,
	})
	if err != nil {
		return nil, err
	}
	p := &Plane{config: c, directory: dir}
	projects := &project.Service{DB: c.DB, Upstreams: c.Upstreams, Changed: p.changed}
	questions := &question.Service{DB: c.DB, Projects: projects, Changed: p.changed}
	policies := &policy.Service{DB: c.DB, Questions: questions, Changed: p.changed}
	p.api = &api.API{Directory: dir, Projects: projects, Questions: questions, Policies: policies, Log: c.Log}
	return p, nil
}

// changed makes a change take effect on this gateway before it is answered.
func (p *Plane) changed(ctx context.Context, c change.Change) error {
	p.config.Log.Info("changed", zap.String("action", c.Action), zap.String("target", c.Target),
		zap.Stringer("project_id", c.Actor.Project), zap.Stringer("key_id", c.Actor.KeyID))
	if err := p.directory.Sync(ctx); err != nil {
		p.config.Log.Warn("a change is stored but not yet in effect", zap.Error(err))
		return problem.Unavailable.Errorf("the change is stored, and takes effect when the database answers again")
	}
	return nil
}

// Run follows the database until ctx ends.
func (p *Plane) Run(ctx context.Context) { p.directory.Run(ctx) }

// Close frees the caches, once Run has returned and no call is under way.
func (p *Plane) Close() { p.directory.Close() }

// Directory returns the keys and projects for the proxy.
func (p *Plane) Directory() proxy.Directory { return p.directory }

// Status never blocks.
func (p *Plane) Status() Status { return p.directory.Status() }

// Mount adds the REST API to r.
func (p *Plane) Mount(r *router.Router) { p.api.Mount(r) }
