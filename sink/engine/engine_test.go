package engine_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
)

// With this variable set, the test binary is a parent that runs an engine there.
const parentDir = "ENGINE_TEST_PARENT_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(parentDir); dir != "" {
		_, _, err := engine.Borrow(context.Background(), config(dir))
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

func config(dir string) engine.Config {
	return engine.Config{Dir: dir, Library: os.Getenv("TRIMSET_ENGINE"), Log: zap.NewNop()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dir string) (*engine.Engine, *db.DB) {
	t.Helper()
	e, err := engine.Start(t.Context(), config(dir))
	must(t, err)
	t.Cleanup(e.Close)
	d, err := db.OpenAt(e.Access().DSN(db.DefaultName), func() string { return e.Access().NativeAddr() })
	must(t, err)
	t.Cleanup(func() { d.Close() })
	return e, d
}

// pid returns 0 when there is no child.
func pid(dir string) int {
	text, _ := os.ReadFile(filepath.Join(dir, "pid"))
	n, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return n
}

func signal(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	if pid == 0 {
		t.Fatal("no process to signal")
	}
	must(t, syscall.Kill(pid, sig))
}

func TestRestartKeepsDataAndAccess(t *testing.T) {
	dir := t.TempDir()
	e, d := start(t, dir)
	must(t, e.Wait(t.Context()))
	must(t, d.Migrate(t.Context()))
	access, first := e.Access(), pid(dir)

	signal(t, first, syscall.SIGINT)
	signal(t, first, syscall.SIGTERM)
	must(t, d.CheckSchema(t.Context()))
	if group, err := syscall.Getpgid(first); err != nil || group == syscall.Getpgrp() {
		t.Errorf("the child is in the terminal's process group, or gone: %v", err)
	}

	signal(t, first, syscall.SIGKILL)
	chtest.Eventually(t, "another child has the data", func() bool { return pid(dir) != first && d.CheckSchema(t.Context()) == nil })
	if e.Access() != access {
		t.Error("the ports or passwords changed")
	}

	t.Run("a copy that followed the links starts", func(t *testing.T) {
		key := db.Key{Kind: "note"}
		must(t, d.Write(t.Context(), db.Document{Key: key}, "kept"))
		e.Close()
		copied := filepath.Join(t.TempDir(), "copy")
		must(t, exec.CommandContext(t.Context(), "cp", "-RL", dir, copied).Run())
		e, d := start(t, copied)
		must(t, e.Wait(t.Context()))
		_, err := d.Get(t.Context(), key)
		must(t, err)
		// A second copy of a table's files would outlive every deletion.
		if info, err := os.Lstat(filepath.Join(copied, "data", "data", "trimset", "documents")); err == nil && info.IsDir() {
			t.Error("the copy of a table's folder is still there")
		}
	})
}

func TestTakenPortIsReplaced(t *testing.T) {
	dir := t.TempDir()
	e, _ := start(t, dir)
	before := e.Access()
	e.Close()
	squatter, err := net.Listen("tcp", before.NativeAddr())
	must(t, err)
	defer squatter.Close()

	e, d := start(t, dir)
	must(t, e.Wait(t.Context()))
	must(t, d.Ping(t.Context()))
	if after := e.Access(); after.NativePort == before.NativePort || after.HTTPPort != before.HTTPPort {
		t.Errorf("ports %d and %d became %d and %d", before.NativePort, before.HTTPPort, after.NativePort, after.HTTPPort)
	}
}

func TestChildEndsWithItsParent(t *testing.T) {
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), parentDir+"="+dir)
	_, err := parent.StdinPipe()
	must(t, err)
	out, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the parent said %q", line)
	}
	orphan := pid(dir)
	must(t, parent.Process.Kill())
	_ = parent.Wait()

	_, d := start(t, dir)
	chtest.Eventually(t, "the folder has a new child", func() bool { return pid(dir) != orphan && d.Ping(t.Context()) == nil })
}

func TestTakeoverFromAFrozenChild(t *testing.T) {
	dir := t.TempDir()
	old, _ := start(t, dir)
	frozen := pid(dir)
	signal(t, frozen, syscall.SIGSTOP)

	e, d := start(t, dir)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := e.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) || pid(dir) != frozen {
		t.Fatalf("while the folder is held: %v, child %d for %d", err, pid(dir), frozen)
	}
	old.Close()
	must(t, e.Wait(t.Context()))
	must(t, d.Ping(t.Context()))
}

func TestABorrowerLeavesAfterItsGuests(t *testing.T) {
	dir := t.TempDir()
	_, hostLeaves, err := engine.Borrow(t.Context(), config(dir))
	must(t, err)
	child := pid(dir)
	guest, guestLeaves, err := engine.Borrow(t.Context(), config(dir))
	must(t, err)
	left := make(chan struct{})
	go func() { hostLeaves(); close(left) }()

	d, err := db.Open(guest.Access().DSN(db.DefaultName))
	must(t, err)
	defer d.Close()
	if err := d.Exec(t.Context(), "SELECT sleep(0.3)"); err != nil || pid(dir) != child {
		t.Errorf("the guest lost its engine: %v", err)
	}
	guestLeaves()
	<-left
	if pid(dir) != 0 {
		t.Error("a child is left")
	}
}

func TestBadLibraryIsNamed(t *testing.T) {
	c := config(t.TempDir())
	text := filepath.Join(c.Dir, "text")
	must(t, os.WriteFile(text, []byte("no library"), 0o600))
	for _, c.Library = range []string{text, text + ".missing"} {
		if _, _, err := engine.Borrow(t.Context(), c); err == nil || !strings.Contains(err.Error(), "TRIMSET_ENGINE") {
			t.Errorf("%s: %v", c.Library, err)
		}
	}
}
