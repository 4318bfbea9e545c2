// Package rig runs a real "trimset serve" process on a free loopback port and
// drives it from outside, as an operator and an application would.
package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// startTimeout leaves time to fetch the engine on a machine's first start.
const startTimeout = 10 * time.Minute

// Config says which gateway to run.
type Config struct {
	Binary   string
	DataDir  string
	Upstream string   // base URL of the model
	Env      []string // more settings, as NAME=value
	Wrapper  []string // a command that execs the gateway, such as taskset
}

// A Gateway is a server process and its successors on one data folder. Calls
// and queries may run concurrently, but not with Restart.
type Gateway struct {
	Config
	URL                string // changes with each start
	AdminKey, ProxyKey string

	adminOnly      bool
	process        *Process
	stdout, stderr Output
	client         *http.Client
}

// Start runs a gateway on an empty data folder and waits until it is ready.
func Start(ctx context.Context, c Config) (*Gateway, error) {
	return start(ctx, &Gateway{Config: c})
}

// StartAsAdmin is Start for a data folder that may have been used with that key before. ProxyKey may stay empty.
func StartAsAdmin(ctx context.Context, c Config, key string) (*Gateway, error) {
	c.Env = append(slices.Clone(c.Env), "TRIMSET_ADMIN_KEY="+key)
	return start(ctx, &Gateway{Config: c, AdminKey: key, adminOnly: true})
}

// Join starts another gateway on the same ClickHouse server, with an empty data folder.
func (g *Gateway) Join(ctx context.Context, dataDir string) (*Gateway, error) {
	other := &Gateway{Config: g.Config, AdminKey: g.AdminKey, ProxyKey: g.ProxyKey}
	other.DataDir = dataDir
	return start(ctx, other)
}

func start(ctx context.Context, g *Gateway) (*Gateway, error) {
	g.client = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}
	if err := g.Restart(ctx); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Command returns a trimset command with the gateway's settings. Of the
// caller's own it keeps only the engine's path, so that it can never reach the
// caller's database or model.
func (g *Gateway) Command(ctx context.Context, args ...string) *exec.Cmd {
	return g.command(ctx, append([]string{g.Binary}, args...))
}

func (g *Gateway) command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "TRIMSET_") && !strings.HasPrefix(v, "TRIMSET_ENGINE=")
	})
	cmd.Env = slices.Concat(inherited, []string{
		"TRIMSET_LISTEN=127.0.0.1:0",
		"TRIMSET_DATA_DIR=" + g.DataDir,
		"TRIMSET_UPSTREAM_DEFAULT_URL=" + g.Upstream,
	}, g.Env)
	return cmd
}

var announcement = regexp.MustCompile(`(?m)^(Admin key:|Proxy key:|Keys are in|Listening on) (.+)\n`)

func announced(text string) map[string]string {
	said := map[string]string{}
	for _, m := range announcement.FindAllStringSubmatch(text, -1) {
		said[m[1]] = m[2]
	}
	return said
}

// Restart starts the gateway again after Kill or Stop, and waits until it is ready.
func (g *Gateway) Restart(ctx context.Context) (err error) {
	cmd := g.command(context.WithoutCancel(ctx), append(slices.Clone(g.Wrapper), g.Binary, "serve"))
	g.URL, g.stdout = "", Output{}
	cmd.Stdout, cmd.Stderr = &g.stdout, &g.stderr
	if g.process, err = Spawn(cmd); err != nil {
		return err
	}
	return Until(ctx, startTimeout, "the gateway to be ready", func() (bool, error) {
		if g.process.Exited() {
			return false, fmt.Errorf("it ended: %s", g.stderr.LastLine())
		}
		said := announced(g.stdout.String())
		if path := said["Keys are in"]; path != "" && g.ProxyKey == "" {
			keys, err := os.ReadFile(path)
			if err := cmp.Or(err, os.Remove(path)); err != nil {
				return false, err
			}
			maps.Copy(said, announced(string(keys)))
		}
		g.URL = said["Listening on"]
		g.AdminKey, g.ProxyKey = cmp.Or(g.AdminKey, said["Admin key:"]), cmp.Or(g.ProxyKey, said["Proxy key:"])
		return g.URL != "" && (g.adminOnly || g.ProxyKey != "") && g.API(ctx, http.MethodGet, "/ready", nil, nil) == nil, nil
	})
}

// PID returns the id of the gateway's process.
func (g *Gateway) PID() int { return g.process.PID() }

// EnginePID returns the id of the embedded database's process.
func (g *Gateway) EnginePID() (int, error) {
	text, err := os.ReadFile(filepath.Join(g.DataDir, "engine", "pid"))
	if err != nil {
		return 0, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid <= 0 {
		return 0, fmt.Errorf("the engine's pid file holds %q", text)
	}
	return pid, nil
}

// Printed returns the standard output of the latest start.
func (g *Gateway) Printed() string { return g.stdout.String() }

// Logs returns what the gateway has logged, over all of its starts.
func (g *Gateway) Logs() string { return g.stderr.String() }

// Kill sends SIGKILL and waits for the process to end.
func (g *Gateway) Kill() { _ = g.process.End(syscall.SIGKILL) } // The error only names the signal.

// Stop sends SIGTERM and waits. It fails unless the gateway exits with status 0.
func (g *Gateway) Stop() error {
	if err := g.process.End(syscall.SIGTERM); err != nil {
		return fmt.Errorf("stopping the gateway: %w: %s", err, g.stderr.LastLine())
	}
	return nil
}

// Close ends the gateway if it still runs, after which its folder can be removed.
func (g *Gateway) Close() {
	if g.process != nil {
		_ = g.Stop() // What it could not deliver is about to be thrown away.
	}
	g.client.CloseIdleConnections()
}

// Until calls done until it reports true or fails, or the timeout has passed.
func Until(ctx context.Context, timeout time.Duration, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("gave up after "+timeout.String()))
	defer cancel()
	for pause := 25 * time.Millisecond; ; pause = min(pause+pause/4, 100*time.Millisecond) {
		ok, err := done()
		if ok && err == nil {
			return nil
		}
		if err == nil {
			select {
			case <-time.After(pause):
				continue
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
}
