// Package gateway runs the proxy, the sink and the control plane as one server,
// and starts and stops them in the order that loses no decision.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/control"
	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/control/api"
	"trimset.dev/trimset/control/console"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
	"trimset.dev/trimset/sink/engine"
	"trimset.dev/trimset/sink/query"
	"trimset.dev/trimset/sink/transfer"
)

const (
	// databaseGrace is how long a start waits for the database before it serves
	// from the snapshot. Connections queue meanwhile.
	databaseGrace = 3 * time.Second
	// A stop gives calls in flight finishTime, and then the spool drainTime.
	finishTime = 15 * time.Second
	drainTime  = 10 * time.Second
)

// A Role is a part of the work that a gateway may be spared.
type Role string

// The roles.
const (
	RoleProxy Role = "proxy"
	RoleAPI   Role = "api"
	RoleJobs  Role = "jobs"
)

// Config is what a gateway is made of.
type Config struct {
	DB        *db.DB
	DataDir   string        // locked by the caller
	Ballast   *disk.Ballast // of DataDir
	Embedded  bool          // DB is in DataDir too
	Secret    string
	AdminKey  string // for the first project; generated if empty
	Roles     []Role
	Migrate   bool
	SpoolMax  int64
	Limits    proxy.Limits
	SQL       query.ReaderConfig
	Upstreams []upstream.Config
	Channels  []*channel.Channel // for alerts
	Notice    string             // for every page of the console
	Version   string             // of the build
	Log       *zap.Logger

	// OnFirstKeys is called if this gateway made the first project.
	OnFirstKeys func(control.FirstKeys) error
	// OnServing is called once calls are being taken.
	OnServing func()
}

type gateway struct {
	Config
	sink     *sink.Sink
	plane    *control.Plane
	proxy    *proxy.Proxy
	stopping atomic.Bool
}

// Run serves on ln until ctx ends. It then finishes the calls in flight and
// drains the spool. What cannot be delivered in time stays there, and is logged.
func Run(ctx context.Context, config Config, ln *proxy.Listener) (err error) {
	g := &gateway{Config: config}
	g.sink, err = sink.Open(sink.Config{
		Dir: filepath.Join(g.DataDir, "spool"), MaxBytes: g.SpoolMax, Ballast: g.Ballast, DB: g.DB, Secret: g.Secret, Log: g.Log,
		Retentions: func(ctx context.Context) (sink.Retentions, error) { return g.plane.Retentions(ctx) },
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.sink.Close()) }()

	g.plane, err = control.Open(control.Config{
		DB: g.DB, DataDir: g.DataDir, Secret: g.Secret, Upstreams: g.offered(), Channels: g.Channels, SQL: g.SQL, Log: g.Log,
		Ballast: g.Ballast, Embedded: g.Embedded, OnFirstKeys: g.OnFirstKeys,
	})
	if err != nil {
		return err
	}
	defer g.plane.Close()

	g.proxy, err = proxy.New(proxy.Config{Upstreams: g.Upstreams, Directory: g.plane.Directory(), Recorder: g.sink, Status: g.status, Log: g.Log})
	if err != nil {
		return err
	}
	defer g.proxy.Close()
	g.plane.Reach(g.proxy)

	if err := g.serve(ctx, ln); err != nil {
		return err
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if err := g.sink.Drain(draining); err != nil {
		g.Log.Warn("the spool is not empty; the next start or trimset spool drain delivers the rest", zap.Error(err))
	}
	return nil
}

// serve returns once no call is under way and the background work has stopped.
func (g *gateway) serve(ctx context.Context, ln *proxy.Listener) error {
	// The background work outlives ctx, since the last calls still need it.
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stopWork()

	failed := make(chan error, 1)
	prepared := make(chan struct{})
	workers.Go(func() { g.proxy.Run(work) })
	workers.Go(func() { g.Ballast.Run(work) })
	workers.Go(func() { g.sink.Forecast(work) })
	workers.Go(func() {
		if err := g.prepare(work); err != nil {
			failed <- err
			return
		}
		close(prepared)
		workers.Go(func() { g.sink.Run(work) })
		workers.Go(func() { g.plane.FollowFleet(work) })
		workers.Go(func() { g.plane.Alerts().WatchDrops(work, func() uint64 { return g.sink.Stats().Dropped }) })
		workers.Go(func() { g.plane.Alerts().WatchSpool(work, func() time.Duration { return g.sink.Stats().TimeLeft }) })
		if g.Embedded {
			workers.Go(func() { g.sizeBallast(work) })
		}
		if slices.Contains(g.Roles, RoleJobs) {
			workers.Go(func() { g.plane.RunJobs(work) })
		}
		g.plane.Run(work)
	})

	select {
	case <-prepared:
	case <-time.After(databaseGrace):
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
	server := g.newServer()
	workers.Go(func() { server.Serve(ln) })
	defer g.finish(server, ln)
	g.OnServing()

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

func (g *gateway) finish(server *proxy.Server, ln *proxy.Listener) {
	g.stopping.Store(true)
	g.Log.Info("stopping")
	ln.Close()
	ctx, cancel := context.WithTimeout(context.Background(), finishTime)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		g.Log.Warn("some calls did not finish in time", zap.Error(err))
	}
}

// prepare makes the database ready, and waits out an outage of any length.
func (g *gateway) prepare(ctx context.Context) error {
	started := time.Now()
	for wait := 20 * time.Millisecond; ; wait = min(wait+wait/2, 2*time.Second) {
		err := g.tryPrepare(ctx)
		switch {
		case err == nil, errors.Is(err, db.ErrSchemaNewer), errors.Is(err, db.ErrOldServer), errors.Is(err, db.ErrCluster), errors.Is(err, control.ErrAdminKey),
			errors.Is(err, control.ErrHandOver), errors.Is(err, secret.ErrRefused), errors.Is(err, transfer.ErrUnfinished):
			return err
		case wait >= time.Second && time.Since(started) > databaseGrace:
			g.Log.Warn("the database is not ready", zap.Error(err))
			started = time.Now().Add(30 * time.Second)
		}
		if !job.Sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

func (g *gateway) tryPrepare(ctx context.Context) error {
	schema := g.DB.CheckSchema
	if g.Migrate {
		schema = g.DB.Migrate
	}
	if err := schema(ctx); err != nil {
		return fmt.Errorf("preparing the schema: %w", err)
	}
	if g.Embedded {
		if err := g.DB.DefineViewsAs(ctx, engine.ViewDefiner); err != nil {
			return err
		}
	}
	if err := transfer.CheckWhole(ctx, g.DB); err != nil {
		return err
	}
	if err := secret.Claim(ctx, g.DB, g.Secret); err != nil {
		return err
	}
	_, err := g.plane.Bootstrap(ctx, g.AdminKey)
	return err
}

func (g *gateway) newServer() *proxy.Server {
	r := proxy.NewRouter(api.NotFound, api.MethodNotAllowed)
	g.proxy.MountStatus(r)
	tooLarge := api.TooLarge
	if slices.Contains(g.Roles, RoleAPI) {
		tooLarge = console.TooLarge(r.Handler, tooLarge)
		g.plane.Mount(r)
		g.plane.MountConsole(r, g.Notice, g.status)
	} else {
		g.plane.MountAbsent(r)
	}
	return g.proxy.NewServer(proxy.ServerConfig{
		Relays: slices.Contains(g.Roles, RoleProxy), Routes: r, Limits: g.Limits, TooLarge: tooLarge, Overloaded: api.Overloaded,
	})
}

// offered returns as much of the upstreams as projects may know.
func (g *gateway) offered() []control.Upstream {
	var offered []control.Upstream
	for _, u := range g.Upstreams {
		offered = append(offered, control.Upstream{Name: u.Name, Format: u.Format, ServerKey: u.Key != "", Projects: u.Projects})
	}
	return offered
}

func (g *gateway) status() proxy.Status {
	plane, spool := g.plane.Status(), g.sink.Stats()
	return proxy.Status{
		Ready:      plane.Ready && !g.stopping.Load(),
		DatabaseUp: plane.DatabaseUp,
		DiskFull:   g.Ballast.Full() || spool.DatabaseFull,
		BundleAge:  plane.BundleAge,
		Version:    g.Version,
		Suspended:  plane.Suspended,
		Fleet:      g.plane.Fleet(),
		Spool: proxy.SpoolStatus{
			Bytes: spool.Bytes, AgeSeconds: spool.Age.Seconds(), SecondsLeft: spool.TimeLeft.Seconds(),
			Stored: spool.Stored, Dropped: spool.Dropped, Corrupt: spool.Corrupt, Refused: spool.Refused,
		},
	}
}
