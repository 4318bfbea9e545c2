package e2e

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
)

const releasedCommit = "9abfe8298d0a98f5694d8abb242f28f611574250"

// buildReleased returns the path of the released commit's binary.
func buildReleased(t *testing.T) string {
	t.Helper()
	source, err := exec.CommandContext(t.Context(), "git", "-C", "../..", "archive", releasedCommit).Output()
	if err != nil {
		t.Skipf("this needs a clone that has the commit %s: %v", releasedCommit, err)
	}
	dir := t.TempDir()
	for _, args := range [][]string{{"tar", "-x"}, {"go", "build", "-o", "trimset", "./cmd/trimset"}} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Env = dir, bytes.NewReader(source), append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, out)
		}
	}
	return filepath.Join(dir, "trimset")
}

// The first gateway holds the embedded engine. The second uses it as a server, and goes on delivering through the migration.
func TestFaultsOfAnUpgrade(t *testing.T) {
	onlyWithFaults(t)
	model, err := mock.Start("127.0.0.1:0", mock.Settings{})
	check(t, err)
	t.Cleanup(func() { model.Close() })
	config := rig.Config{Binary: buildReleased(t), DataDir: t.TempDir(), Upstream: model.URL, Env: []string{"TRIMSET_SECRET=" + strings.Repeat("fedcba9876543210", 4)}}
	first, err := rig.Start(t.Context(), config)
	check(t, err)
	s := &faultRun{t: t}
	s.first = adopt(t, first, model)
	s.first.activate()

	access, err := engine.ReadAccess(filepath.Join(config.DataDir, "engine"))
	check(t, err)
	first.Env = append(first.Env, "TRIMSET_CLICKHOUSE_DSN="+access.DSN(db.DefaultName))
	second, err := first.Join(t.Context(), t.TempDir())
	first.Env = config.Env
	check(t, err)
	s.gateways = [2]*scene{s.first, adopt(t, second, model)}

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer func() { stop(); load.Wait() }()
	for i, g := range s.gateways {
		s.callers[i] = newTCPProxy(t, strings.TrimPrefix(g.URL, "http://"))
		load.Go(func() { s.call(ctx, s.callers[i].address) })
	}
	bothDeliver := func() {
		for i, g := range s.gateways {
			before := s.metrics(i).Spool.Stored
			g.until("decisions to be stored", func() (bool, error) { return s.metrics(i).Spool.Stored > before+100, nil })
		}
	}
	for i, g := range s.gateways {
		bothDeliver()
		g.Binary = binary
		s.restart(i) // by a kill, which leaves records in the old format in the spool
		s.answerGated(g)
	}
	bothDeliver()
	stop()
	load.Wait()
	s.audit(len(s.gateways))
	if s.dropped > 0 {
		t.Errorf("%d decisions were dropped", s.dropped)
	}
}

// answerGated fails unless g decides by the policy.
func (s *faultRun) answerGated(g *scene) {
	ids := g.gated(10)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = append(s.answers, ids...)
}
