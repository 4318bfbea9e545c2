package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
)

// binary is trimset, built once, outside the checkout.
var binary string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "trimset-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "trimset")
	build := exec.Command("go", "build", "-o", binary, "trimset.dev/trimset/cmd/trimset")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building trimset: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

// A scene is a gateway in front of the stand-in model, for one test.
type scene struct {
	*rig.Gateway
	t     *testing.T
	model *mock.Server
	asked int
}

func newScene(t *testing.T, settings mock.Settings) *scene {
	t.Helper()
	t.Parallel()
	return startScene(t, settings)
}

// newSceneWithoutJobs is for a test of clients, which the periodic tasks would only slow.
func newSceneWithoutJobs(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return startScene(t, mock.Settings{}, "TRIMSET_ROLES=proxy,api")
}

func startScene(t *testing.T, settings mock.Settings, env ...string) *scene {
	t.Helper()
	return startSceneIn(t, t.TempDir(), settings, env...)
}

func startSceneIn(t *testing.T, dataDir string, settings mock.Settings, env ...string) *scene {
	t.Helper()
	model, err := mock.Start("127.0.0.1:0", settings)
	check(t, err)
	t.Cleanup(func() { model.Close() })
	g, err := rig.Start(t.Context(), rig.Config{Binary: binary, DataDir: dataDir, Upstream: model.URL, Env: env})
	check(t, err)
	return adopt(t, g, model)
}

// adopt ends g with the test, and shows its log after a failure.
func adopt(t *testing.T, g *rig.Gateway, model *mock.Server) *scene {
	t.Helper()
	t.Cleanup(func() {
		g.Close()
		if logs := g.Logs(); t.Failed() {
			t.Logf("the gateway's log ends:\n%s", logs[max(0, len(logs)-4000):])
		}
	})
	return &scene{Gateway: g, t: t, model: model}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *scene) until(what string, done func() (bool, error)) {
	s.t.Helper()
	check(s.t, rig.Until(s.t.Context(), chtest.Patience, what, done))
}

func (s *scene) drained() rig.Metrics {
	s.t.Helper()
	m, err := s.Drained(s.t.Context())
	check(s.t, err)
	return m
}

func (s *scene) sql(query string) string {
	s.t.Helper()
	out, err := s.SQL(s.t.Context(), query)
	check(s.t, err)
	return out
}

// tables connects to the embedded engine with the gateway's own rights.
func (s *scene) tables() *db.DB {
	s.t.Helper()
	access, err := engine.ReadAccess(filepath.Join(s.DataDir, "engine"))
	check(s.t, err)
	d, err := db.Open(access.DSN(db.DefaultName))
	check(s.t, err)
	s.t.Cleanup(func() { d.Close() })
	return d
}

// activate puts the reference question under a policy.
func (s *scene) activate() {
	s.t.Helper()
	_, err := s.Ask(s.t.Context(), traffic.Request("the first call"))
	check(s.t, err)
	check(s.t, s.Activate(s.t.Context(), rig.Policy{Question: traffic.Question, Model: mock.DefaultVersion, Threshold: 0.9}))
}

// gated makes n calls that the policy must decide at once, and returns their ids.
func (s *scene) gated(n int, headers ...string) (ids []string) {
	s.t.Helper()
	for range n {
		s.asked++
		ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
		reply, err := s.Ask(ctx, traffic.Request(traffic.State(s.asked)), headers...)
		cancel()
		check(s.t, err)
		if reply.Source != "policy;v=1" {
			s.t.Fatalf("the verdict %q came from %q, not from the policy", reply.Action, reply.Source)
		}
		ids = append(ids, reply.DecisionID)
	}
	return ids
}

// expectStored fails unless each id is stored and none twice, and returns how
// many other decisions the policy made.
func (s *scene) expectStored(ids []string) (others int) {
	s.t.Helper()
	stored := map[string]bool{}
	for id := range strings.FieldsSeq(s.sql("SELECT decision_id FROM decisions WHERE action_source = 'policy'")) {
		if stored[id] {
			s.t.Fatalf("decision %s is stored twice", id)
		}
		stored[id] = true
	}
	for i, id := range ids {
		if !stored[id] {
			s.t.Fatalf("decision %q, number %d of %d, is lost or its id was given out twice", id, i+1, len(ids))
		}
		delete(stored, id)
	}
	return len(stored)
}

func (s *scene) expectExactly(ids []string) {
	s.t.Helper()
	if others := s.expectStored(ids); others != 0 {
		s.t.Errorf("%d decisions are stored besides the %d expected", others, len(ids))
	}
}
