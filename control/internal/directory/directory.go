// Package directory tells the proxy and the API what a key opens, without the
// database. It answers from a snapshot, which follows the
// database and is kept on disk, so a known key outlasts any outage.
package directory

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
)

// Config is what a Directory needs.
type Config struct {
	DB        *db.DB
	Path      string        // of the snapshot's file
	Ballast   *disk.Ballast // lends room for that file
	Secret    string        // the root of the projects' state keys
	Upstreams []project.Upstream
	Log       *zap.Logger
}

// A Directory is safe for concurrent use.
type Directory struct {
	config  Config
	current atomic.Pointer[snapshot]
	bundles *bundleCache

	database atomic.Int32              // untried, up or down
	syncedAt atomic.Pointer[time.Time] // when the snapshot was last known to be right; nil if never

	syncing *semaphore.Weighted // a lock that a context can give up on; guards the rest
	known   map[db.Key]uint64   // versions in the snapshot; nil when everything must be read again
	fetched documents           // by reads that ran out of time, so that a long first load gets there
	triedAt time.Time           // when the last read of the database began
	readAt  time.Time           // when the last one that worked began
	saved   uint64              // the generation on disk
}

// Open loads the snapshot's file, if there is a good one. It does not touch
// the database.
func Open(c Config) (*Directory, error) {
	bundles, err := newBundleCache()
	if err != nil {
		return nil, fmt.Errorf("making the cache of bundles: %w", err)
	}
	d := &Directory{config: c, bundles: bundles, syncing: semaphore.NewWeighted(1), fetched: documents{}}
	d.current.Store(&snapshot{})
	if err := d.restore(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.Log.Warn("cannot read the snapshot; keys will work once the database answers", zap.String("path", c.Path), zap.Error(err))
	}
	return d, nil
}

func (d *Directory) restore() error {
	docs, savedAt, err := load(d.config.Path)
	if err != nil {
		return err
	}
	if err := d.apply(nil, docs, false, func(db.Key) (db.Document, error) { return db.Document{}, db.ErrNotFound }); err != nil {
		return err
	}
	d.syncedAt.Store(&savedAt)
	return nil
}

// Close stops the cache's goroutines. No other call may be under way.
func (d *Directory) Close() {
	d.bundles.cache.Close()
}

// Project implements proxy.Directory.
func (d *Directory) Project(hash [sha256.Size]byte) (*proxy.Project, uuid.UUID, error) {
	g, err := d.grant(hash)
	if err != nil {
		return nil, uuid.Nil, err
	}
	p, err := d.bundles.get(g.state)
	return p, g.Actor.KeyID, err
}

// Grant returns what a key opens. It fails with proxy.ErrUnknownKey, or with
// another error when the key is not in the snapshot and the database is silent.
func (d *Directory) Grant(key []byte) (*Grant, error) { return d.grant(apikey.Hash(key)) }

func (d *Directory) grant(hash project.Hash) (*Grant, error) {
	g := d.current.Load().keys[hash]
	if g == nil {
		// Another gateway may have made the key a moment ago.
		if err := d.catchUp(); err != nil {
			return nil, err
		}
		g = d.current.Load().keys[hash]
		if g == nil {
			return nil, proxy.ErrUnknownKey
		}
	}
	// Reading first leaves the cache line shared among the cores.
	if !g.usage.used.Load() {
		g.usage.used.Store(true)
	}
	return g, nil
}

// ETag returns the hash of the bundle of the key's project.
func (g *Grant) ETag() string { return g.state.bundle.ETag }

// Settings returns the settings of the key's project, which are shared and must
// not be changed.
func (g *Grant) Settings() *project.Settings { return &g.state.settings }

// Relay returns the key's project as the proxy has it, but with no Gate. It is shared and must not be changed.
func (g *Grant) Relay() *proxy.Project { return g.state.project }

// Upstreams returns those that the key's project may use, which are shared and must not be changed.
func (g *Grant) Upstreams() []project.Upstream { return g.state.available }

// Bundle returns the bundle of the key's project as JSON, which is shared and
// must not be changed.
func (g *Grant) Bundle() []byte { return g.state.bundleJSON }

// Status is the state of a Directory.
type Status struct {
	Ready      bool // it holds keys and bundles
	DatabaseUp bool
	BundleAge  time.Duration // since they were last known to be current
	Suspended  int           // active policies whose guarantee is suspended, in all projects
}

// Status never blocks.
func (d *Directory) Status() Status {
	current := d.current.Load()
	s := Status{Ready: len(current.projects) > 0, DatabaseUp: d.database.Load() == up, Suspended: current.suspended}
	if at := d.syncedAt.Load(); at != nil {
		s.BundleAge = max(0, time.Since(*at))
	}
	return s
}
