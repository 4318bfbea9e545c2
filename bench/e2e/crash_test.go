package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/sink/chtest"
)

const callers = 8

// killUnderLoad kills the gateway when it has answered at least the given
// number of calls and stored at least the given number of decisions.
func (s *scene) killUnderLoad(answered, stored int) (ids []string) {
	s.t.Helper()
	var mu sync.Mutex
	var load sync.WaitGroup
	defer load.Wait()
	defer s.Kill()
	for range callers {
		load.Go(func() {
			for n := 0; ; n++ {
				reply, err := s.Ask(s.t.Context(), traffic.Request(traffic.State(n)))
				mu.Lock()
				if reply.DecisionID != "" {
					ids = append(ids, reply.DecisionID)
				}
				mu.Unlock()
				if err != nil {
					return
				}
			}
		})
	}
	s.until("the load to build up", func() (bool, error) {
		m, err := s.Metrics(s.t.Context())
		mu.Lock()
		defer mu.Unlock()
		return len(ids) >= answered && m.Spool.Stored >= stored, err
	})
	s.Kill()
	load.Wait()
	return ids
}

func TestKillsUnderLoadLoseAndRepeatNothing(t *testing.T) {
	s := newScene(t, mock.Settings{})
	s.activate()
	// The kills land before the engine is back, during recovery and among deliveries.
	moments := []struct{ answered, stored int }{{500, 0}, {1, 0}, {2000, 0}, {100, 1}, {3000, 1}, {1000, 0}, {500, 3000}}
	var ids []string
	for _, m := range moments {
		ids = append(ids, s.killUnderLoad(m.answered, m.stored)...)
		check(t, s.Restart(t.Context()))
	}
	s.drained()
	if others := s.expectStored(ids); others > callers*len(moments) {
		t.Errorf("%d stored decisions reached no caller, which is more than were in flight", others)
	}
	// The views hide repeats, so the table under them has to be asked too.
	var repeats uint64
	check(t, s.tables().QueryRow(t.Context(), "SELECT toUInt64(count() - uniqExact(decision_id)) FROM decision_rows").Scan(&repeats))
	if repeats != 0 {
		t.Errorf("%d rows were inserted twice", repeats)
	}
}

// outageScene is a gateway under a policy, on a ClickHouse server of its own.
func outageScene(t *testing.T) (*scene, *chtest.Server) {
	t.Helper()
	t.Parallel()
	server := chtest.Start(t)
	s := startScene(t, mock.Settings{}, "TRIMSET_CLICKHOUSE_DSN="+server.DSN(), "TRIMSET_SECRET="+strings.Repeat("0123456789abcdef", 4))
	s.activate()
	return s, server
}

func TestCallsAreGatedThroughAnOutage(t *testing.T) {
	for name, c := range map[string]struct{ begin, end func(*chtest.Server) }{
		"frozen": {(*chtest.Server).Freeze, (*chtest.Server).Thaw},
		"dead":   {(*chtest.Server).Kill, (*chtest.Server).Restart},
	} {
		t.Run(name, func(t *testing.T) {
			s, server := outageScene(t)
			ids := s.gated(50)
			c.begin(server)
			ids = append(ids, s.gated(200)...)
			s.Kill()
			check(t, s.Restart(t.Context()))
			ids = append(ids, s.gated(200)...)
			if m, err := s.Metrics(t.Context()); err != nil || m.Spool.Bytes == 0 || m.Spool.Stored != 0 {
				t.Fatalf("during the outage the spool shows %+v, %v", m.Spool, err)
			}
			c.end(server)
			s.drained()
			s.expectExactly(ids)
		})
	}
}

func TestEmbeddedEngineComesBack(t *testing.T) {
	s := newScene(t, mock.Settings{})
	s.activate()
	signalEngine := func(signal syscall.Signal) {
		pid, err := s.EnginePID()
		check(t, err)
		check(t, syscall.Kill(pid, signal))
	}
	ids := s.gated(50)
	signalEngine(syscall.SIGKILL)
	ids = append(ids, s.gated(200)...)
	s.drained()

	signalEngine(syscall.SIGSTOP)
	ids = append(ids, s.gated(200)...)
	s.Kill()
	check(t, s.Restart(t.Context()))
	ids = append(ids, s.gated(200)...)
	s.drained()
	s.expectExactly(ids)
}

func TestCorruptRecordCostsOnlyItself(t *testing.T) {
	const mark = "the-record-to-damage"
	s, server := outageScene(t)
	server.Kill()
	ids := s.gated(20)
	s.gated(1, "X-Trimset-External-Ref", mark)
	ids = append(ids, s.gated(20)...)
	s.Kill()

	segments, err := filepath.Glob(filepath.Join(s.DataDir, "spool", "*.seg"))
	check(t, err)
	if !slices.ContainsFunc(segments, func(path string) bool {
		data, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, bytes.Replace(data, []byte(mark), []byte("T"+mark[1:]), 1), 0o600))
		return bytes.Contains(data, []byte(mark))
	}) {
		t.Fatalf("the record is in none of %q", segments)
	}

	server.Restart()
	check(t, s.Restart(t.Context()))
	if m := s.drained(); m.Spool.Corrupt != 1 || !strings.Contains(s.Logs(), "the spool is damaged") {
		t.Errorf("the damage is not reported once: %+v", m.Spool)
	}
	s.expectExactly(ids)
}

func TestSIGTERMFinishesCallsAndDrains(t *testing.T) {
	s := newScene(t, mock.Settings{})
	s.activate()
	ids := s.gated(100)

	check(t, s.model.Set(mock.Settings{Delay: 2 * time.Second}))
	before, inFlight := s.model.Requests(), make([]string, callers)
	var calls errgroup.Group
	for i := range inFlight {
		calls.Go(func() error {
			reply, err := s.Ask(t.Context(), traffic.Request("a slow call"))
			inFlight[i] = reply.DecisionID
			return err
		})
	}
	s.until("the calls to reach the model", func() (bool, error) { return s.model.Requests() == before+callers, nil })
	check(t, s.Stop())
	check(t, calls.Wait())
	// No gateway runs now, so whatever SQL finds was delivered before it left.
	s.expectExactly(append(ids, inFlight...))
}
