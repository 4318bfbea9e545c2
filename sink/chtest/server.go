package chtest

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
)

// A Server is an engine that belongs to one test and ends with it.
// Call its methods from the test's goroutine.
type Server struct {
	tb      testing.TB
	dir     string
	engine  *engine.Engine
	cluster string // that it is a shard of, if any
}

// Start returns a Server that answers. It does not need Main.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{tb: tb, dir: tb.TempDir()}
	tb.Cleanup(s.Kill)
	s.Restart()
	return s
}

// Access returns the server's ports and passwords.
func (s *Server) Access() engine.Access { return s.engine.Access() }

// DSN names the server's database, not migrated.
func (s *Server) DSN() string { return s.Access().DSN(db.DefaultName) }

// DB returns a new connection to the server's database, migrated.
func (s *Server) DB() *db.DB {
	s.tb.Helper()
	return migrated(s.tb, s.DSN(), s.cluster)
}

// Freeze stops the process: connections are accepted and never answered.
func (s *Server) Freeze() {
	s.tb.Helper()
	pid := s.signal(syscall.SIGSTOP)
	// The signal takes effect a moment after it is sent.
	if _, err := syscall.Wait4(pid, nil, syscall.WUNTRACED, nil); err != nil {
		s.tb.Fatal(err)
	}
}

// Thaw undoes Freeze.
func (s *Server) Thaw() {
	s.tb.Helper()
	s.signal(syscall.SIGCONT)
}

// Kill ends the process with SIGKILL. It stays dead until Restart.
func (s *Server) Kill() {
	if s.engine != nil {
		s.engine.Close()
	}
}

// Restart kills the process if it lives, starts another on the same data and
// ports, and waits until it answers.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Kill()
	e, err := start(s.dir)
	if err != nil {
		s.tb.Fatal(err)
	}
	s.engine = e
}

func (s *Server) signal(sig syscall.Signal) (pid int) {
	s.tb.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, "pid"))
	if err == nil {
		pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
	}
	if err == nil {
		err = syscall.Kill(pid, sig)
	}
	if err != nil {
		s.tb.Fatalf("signal the engine: %v", err)
	}
	return pid
}

// Configure adds a file of settings, such as config.d/more.xml, and restarts the server.
func (s *Server) Configure(name, xml string) {
	s.tb.Helper()
	if err := configure(s.dir, name, xml); err != nil {
		s.tb.Fatal(err)
	}
	s.Restart()
}

func configure(dir, name, text string) error {
	path := filepath.Join(dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}
