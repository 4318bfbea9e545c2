package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/sink/disk"
)

const smallDiskBytes = 256 << 20

// A smallDisk is a file system in memory. Only the goroutine that mounted it sees it, and the processes that it starts.
type smallDisk struct {
	t   *testing.T
	dir string
}

func mountSmallDisk(t *testing.T) smallDisk {
	t.Helper()
	dir := t.TempDir()
	runtime.LockOSThread() // The thread, and so its namespace, ends with the test.
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	}
	if err == nil {
		err = unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", smallDiskBytes))
	}
	if err != nil {
		t.Skipf("this user may not mount a file system: %v", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return smallDisk{t, dir}
}

// fill takes every free byte, as another program's log might.
func (d smallDisk) fill() {
	d.t.Helper()
	f, err := os.OpenFile(filepath.Join(d.dir, "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(d.t, err)
	defer f.Close()
	var fs unix.Statfs_t
	check(d.t, unix.Fstatfs(int(f.Fd()), &fs))
	if fs.Type != unix.TMPFS_MAGIC || fs.Blocks*uint64(fs.Bsize) != smallDiskBytes {
		d.t.Fatalf("%s is not on the small disk", f.Name())
	}
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(chunk)
	}
	if !errors.Is(err, unix.ENOSPC) {
		d.t.Fatal(err)
	}
}

func (d smallDisk) clear() { check(d.t, os.Remove(filepath.Join(d.dir, "filler"))) }

// A diskRun is a gateway whose spool and engine are on a small disk, with the books that are kept on it.
type diskRun struct {
	*scene
	smallDisk smallDisk
	answers   []string
	dropped   int // as counted by the processes that have ended
}

func TestFaultsOfAFullDisk(t *testing.T) {
	onlyWithFaults(t)
	small := mountSmallDisk(t)
	s := &diskRun{scene: startSceneIn(t, filepath.Join(small.dir, "data"), mock.Settings{}, "TRIMSET_SPOOL_MAX=2MiB"), smallDisk: small}
	s.activate()
	s.gated(20, "X-Trimset-External-Ref", "to-delete")
	s.answers = s.gated(20)
	s.drained()
	leaked := s.admin(http.MethodPost, "/v1/admin/keys", `{"label":"leaked","scope":"proxy"}`)
	refusesLeakedKey := func(status string) {
		t.Helper()
		if _, err := s.Ask(t.Context(), traffic.Request("a call"), "X-Trimset-Key", fmt.Sprint(leaked["secret"])); err == nil || !strings.Contains(err.Error(), status) {
			t.Errorf("a call with the revoked key got %v", err)
		}
	}

	t.Log("The gateway and its engine start on a full disk.")
	s.kill()
	small.fill()
	s.restart()
	s.awaitReadiness(readiness{Ready: true, Database: true, DiskFull: true})

	t.Log("The disk fills under load, and a key is revoked.")
	s.awaitBallast()
	small.clear()
	s.awaitReadiness(readiness{Ready: true, Database: true})
	s.fillUnderLoad()
	for path, body := range map[string]map[string]any{"/v1/admin/keys": {"label": "more", "scope": "proxy"}, "/v1/outcomes": {"outcomes": []any{}}} {
		small.fill()
		if err := s.API(t.Context(), http.MethodPost, path, body, nil); err == nil || !strings.Contains(err.Error(), "disk is full") {
			t.Errorf("POST %s got %v", path, err)
		}
	}
	small.fill()
	check(t, s.API(t.Context(), http.MethodDelete, fmt.Sprint("/v1/admin/keys/", leaked["key_id"]), nil, nil))
	refusesLeakedKey("401 Unauthorized")

	t.Log("Data is deleted.")
	s.awaitBallast()
	small.fill()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	result, err := rig.RunJob[struct{ Deleted int }](ctx, s.Gateway, "/v1/admin/deletions", map[string]string{"external_ref": "to-delete"})
	if left := s.sql("SELECT count() FROM decisions WHERE external_ref = 'to-delete'"); err != nil || result.Deleted != 20 || left != "0" {
		t.Errorf("the deletion counts %d and leaves %s: %v", result.Deleted, left, err)
	}

	t.Log("With the ballast gone too, the gateway relays from its snapshot.")
	s.kill()
	check(t, os.Remove(filepath.Join(s.DataDir, disk.BallastName)))
	small.fill()
	s.restart()
	s.awaitReadiness(readiness{Ready: true, DiskFull: true})
	refusesLeakedKey("503 Service Unavailable") // as for any key that the snapshot lacks, while the database is down

	t.Log("With room again, all is as before.")
	small.clear()
	s.awaitReadiness(readiness{Ready: true, Database: true})
	s.until("a decision to be recorded", func() (bool, error) {
		before := s.metrics().Spool.Dropped
		s.answers = append(s.answers, s.gated(1)...)
		return s.metrics().Spool.Dropped == before, nil
	})
	s.audit()
}

func (s *diskRun) metrics() rig.Metrics {
	m, err := s.Metrics(s.t.Context())
	check(s.t, err)
	return m
}

func (s *diskRun) kill() {
	s.dropped += s.metrics().Spool.Dropped
	pid, err := s.EnginePID()
	check(s.t, err)
	s.Kill()
	// A dying engine may yet free a file.
	s.until("the engine to end", func() (bool, error) {
		_, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
		return err != nil, nil
	})
}

func (s *diskRun) restart() {
	check(s.t, s.Restart(s.t.Context()))
	s.answers = append(s.answers, s.gated(20)...)
}

type readiness struct {
	Ready, Database bool
	DiskFull        bool `json:"disk_full"`
}

func (s *diskRun) awaitReadiness(want readiness) {
	s.t.Helper()
	s.until(fmt.Sprintf("/ready to say %+v", want), func() (bool, error) {
		got, err := rig.Get[readiness](s.t.Context(), s.Gateway, "/ready")
		return got == want, err
	})
}

// awaitBallast returns once the space that was lent has been taken back.
func (s *diskRun) awaitBallast() {
	s.t.Helper()
	check(s.t, rig.Until(s.t.Context(), 3*time.Minute, "the ballast to be back", func() (bool, error) {
		info, err := os.Stat(filepath.Join(s.DataDir, disk.BallastName))
		return err == nil && info.Size() > 0, err
	}))
}

// fillUnderLoad returns once the spool has run out of room.
func (s *diskRun) fillUnderLoad() {
	ctx, stop := context.WithCancel(s.t.Context())
	var mu sync.Mutex
	var load errgroup.Group
	defer func() { stop(); check(s.t, load.Wait()) }()
	for range 4 {
		load.Go(func() error {
			for n := 0; ctx.Err() == nil; n++ {
				reply, err := s.Ask(s.t.Context(), traffic.Request(traffic.State(n)))
				if err != nil {
					return err
				}
				mu.Lock()
				s.answers = append(s.answers, reply.DecisionID)
				mu.Unlock()
				time.Sleep(5 * time.Millisecond)
			}
			return nil
		})
	}
	s.until("decisions to be stored", func() (bool, error) { return s.metrics().Spool.Stored > 200, nil })
	before := s.metrics().Spool.Dropped
	s.until("decisions to be dropped", func() (bool, error) {
		s.smallDisk.fill()
		m := s.metrics()
		return m.Spool.Dropped > before && m.Spool.Bytes > 0, nil
	})
}

func (s *diskRun) audit() {
	m := s.drained()
	s.dropped += m.Spool.Dropped
	stored := map[string]int{}
	for id := range strings.FieldsSeq(s.sql("SELECT decision_id FROM decisions")) {
		stored[id]++
	}
	times := map[int]int{}
	for _, id := range s.answers {
		times[stored[id]]++
	}
	s.t.Logf("of %d answered decisions %d are stored once, and %d are not; %d drops were counted", len(s.answers), times[1], times[0], s.dropped)
	if times[0] != s.dropped || times[0]+times[1] != len(s.answers) || m.Spool.Corrupt+m.Spool.Refused > 0 {
		s.t.Errorf("the drops do not account for the missing decisions: %+v", m.Spool)
	}
	s.expectRollupsToEqualRows()
}
