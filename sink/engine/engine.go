// Package engine runs ClickHouse as a child process, from its makers' library
// (chDB), and keeps it running.
//
// The child is the calling program started again: this package's init takes
// it over, so neither main nor a test has anything to do. It listens on
// loopback only, keeps no log, ignores the signals that ask its parent to stop,
// and ends when its parent does. A folder has at most one child at a time.
// An Engine that finds its folder held uses the holder's child, and starts its
// own when that one has gone.
//
// The library is lib/trimset/libchdb.so under the program's prefix, or else is
// fetched with npm into the user's cache. The linux/amd64 build is checked by its
// SHA-256, the others by npm, and one that the operator names not at all. The
// library aborts when a native connection fails its handshake, so for the pinned
// build that handler is replaced in the child's memory.
//
// The child runs at niceness 5 as a batch process, and may use 60% of the machine's
// memory. If it dies, it is restarted after 0.1 s, doubling to 5 s. Its folder
// holds data/, pid, the configuration, which each start rewrites, and access.json
// with the ports and passwords. Remove that file while trimset is stopped to get
// new ones.
package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/sink/disk"
)

const (
	pidFile = "pid"

	pollInterval = 25 * time.Millisecond
	minBackoff   = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// A child that has run for this long started well.
	steadyAfter = 10 * time.Second
	// Wait gives up after this many bad starts in a row.
	maxFailures = 3
)

// Config says where an engine lives.
type Config struct {
	Dir     string        // its own folder, made when missing
	Library string        // path of libchdb.so; empty for the copy in the user's cache
	Ballast *disk.Ballast // lends room for each start; may be nil
	Log     *zap.Logger
}

// An Engine keeps ClickHouse running on a folder. It is safe for concurrent use.
type Engine struct {
	config  Config
	initial Access
	stop    context.CancelFunc
	done    chan struct{}
	owner   atomic.Bool           // the running child is this Engine's
	failing atomic.Pointer[error] // why the last maxFailures starts failed
}

// Start starts the engine, first fetching its library if need be, and does not
// wait for it to answer. ctx bounds this call alone: the engine runs until Close.
// On a full disk it keeps trying.
func Start(ctx context.Context, c Config) (*Engine, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the engine's folder: %w", err)
	}
	access, err := ensureAccess(c.Dir)
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	p, err := launch(life, c)
	if err != nil && !errors.Is(err, errHeld) && !disk.NoSpace(err) {
		stop()
		return nil, err
	}
	e := &Engine{config: c, initial: access, stop: stop, done: make(chan struct{})}
	e.owner.Store(p != nil)
	go e.supervise(life, p, err)
	return e, nil
}

// supervise takes the result of the first launch, and launches again whenever
// there is no child.
func (e *Engine) supervise(ctx context.Context, p *process, err error) {
	defer close(e.done)
	for failures, held := 0, false; ; p, err = launch(ctx, e.config) {
		if err == nil {
			started := time.Now()
			e.owner.Store(true)
			err = p.wait()
			e.owner.Store(false)
			if time.Since(started) > steadyAfter {
				failures = 0
				e.failing.Store(nil)
			}
		}
		if ctx.Err() != nil {
			return
		}

		delay, wasHeld := minBackoff, held
		held = errors.Is(err, errHeld)
		if !held {
			delay = min(minBackoff<<min(failures, 10), maxBackoff)
			failures++
			if failures >= maxFailures {
				e.failing.Store(new(err))
			}
			e.config.Log.Error("restarting the embedded ClickHouse", zap.Error(err), zap.Duration("after", delay))
		} else if !wasHeld {
			e.config.Log.Debug("waiting to take over the embedded ClickHouse", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// Access returns how to reach the engine now. It asks the folder each time,
// since whichever process starts a child may have to move a port.
func (e *Engine) Access() Access {
	if a, err := ReadAccess(e.config.Dir); err == nil {
		return a
	}
	return e.initial
}

// Wait returns when the engine answers, when it has failed to start several
// times in a row, or when ctx ends.
func (e *Engine) Wait(ctx context.Context) error {
	for !e.answers(ctx) {
		if err := e.failing.Load(); err != nil {
			return *err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the embedded ClickHouse does not answer (its process id is in %s): %w",
				filepath.Join(e.config.Dir, pidFile), ctx.Err())
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// answers asks the HTTP port, which is the last to open.
func (e *Engine) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+e.Access().HTTPAddr()+"/ping", nil)
	if err != nil {
		return false
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// Close kills the child, if it is this Engine's, and waits for it. The tables
// keep every insert that was acknowledged.
func (e *Engine) Close() {
	e.stop()
	<-e.done
}
