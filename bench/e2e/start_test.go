package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
)

// exec returns what a command printed, and fails unless it ends as told.
func (s *scene) exec(succeeds bool, env []string, args ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	cmd := s.Command(ctx, args...)
	cmd.Env = slices.Concat(cmd.Env, env)
	out, err := cmd.CombinedOutput()
	if ctx.Err() != nil || succeeds != (err == nil) {
		s.t.Fatalf("trimset %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (s *scene) refused(want string, env []string, args ...string) {
	s.t.Helper()
	if out := s.exec(false, env, args...); !strings.Contains(out, want) {
		s.t.Errorf("trimset %v with %v does not say %q:\n%s", args, env, want, out)
	}
}

func TestAStartIsSafe(t *testing.T) {
	t.Parallel()
	model, err := mock.Start("127.0.0.1:0", mock.Settings{})
	check(t, err)
	defer model.Close()
	s := &scene{t: t, Gateway: &rig.Gateway{Config: rig.Config{Binary: binary, DataDir: t.TempDir(), Upstream: model.URL}}}
	s.refused("the nearest is TRIMSET_TLS_CERT", []string{"TRIMSET_TLS_CERT_FILE=x"}, "serve")
	s.refused("16 characters", []string{"TRIMSET_SECRET=abc"}, "serve")

	// Keys that could not be handed over are made again by the next start.
	keys := filepath.Join(s.DataDir, "first-keys.txt")
	check(t, os.Mkdir(keys, 0o700))
	s.refused("handing over the first keys", nil, "serve")
	check(t, os.Remove(keys))
	s.Gateway, err = rig.Start(t.Context(), s.Config)
	check(t, err)
	defer s.Close()
	if out := s.Printed(); !strings.Contains(out, keys) || strings.Contains(out, s.AdminKey) || strings.Contains(out, s.ProxyKey) {
		t.Errorf("the first start printed:\n%s", out)
	}

	engine, err := s.EnginePID()
	check(t, err)
	check(t, syscall.Kill(s.PID(), syscall.SIGHUP))
	check(t, syscall.Kill(engine, syscall.SIGHUP))
	s.activate()
	if after, _ := s.EnginePID(); after != engine {
		t.Error("SIGHUP ended the engine")
	}
	check(t, s.Stop())

	file := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(file, []byte("another secret, long enough\n"), 0o600))
	s.Env = []string{"TRIMSET_SECRET_FILE=" + file, "TRIMSET_PORT=tcp://127.0.0.1:8800"}
	s.refused("trimset secret change", nil, "serve")
	s.exec(true, nil, "secret", "change")
	check(t, s.Restart(t.Context()))
	s.gated(1)
}
