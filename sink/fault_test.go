package sink_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
)

const writerDir, writerDSN = "SINK_TEST_WRITER_DIR", "SINK_TEST_WRITER_DSN"

// writeUntilKilled prints each call's reference once it is recorded. It
// delivers without a pause, so that a kill is likely to cut an insert short.
func writeUntilKilled(dir string) {
	s := must(sink.Open(sink.Config{Dir: dir, MaxBytes: 16 << 20, DB: must(db.Open(os.Getenv(writerDSN))), Log: zap.NewNop()}))
	go func() {
		for {
			check(s.Drain(context.Background()))
			time.Sleep(time.Millisecond)
		}
	}()
	for i := 0; ; i++ {
		ref := fmt.Sprint(os.Getpid(), "-", i)
		record(s, ref)
		must(fmt.Println(ref))
		if i%10 == 0 {
			time.Sleep(time.Millisecond)
		}
	}
}

func TestKilledWriter(t *testing.T) {
	const rounds = 12
	dsn, dir := chtest.DSN(t), t.TempDir()
	d := must(db.Open(dsn))
	defer d.Close()
	check(d.Migrate(t.Context()))
	unmerged(t, d)

	var acknowledged []string
	for round := range rounds {
		cmd := exec.CommandContext(t.Context(), must(os.Executable()))
		cmd.Env, cmd.Stderr = append(os.Environ(), writerDir+"="+dir, writerDSN+"="+dsn), os.Stderr
		lines := bufio.NewScanner(must(cmd.StdoutPipe()))
		check(cmd.Start())
		for n := 0; lines.Scan(); n++ {
			acknowledged = append(acknowledged, lines.Text())
			if n == 300+170*round {
				check(cmd.Process.Kill())
			}
		}
		if err := cmd.Wait(); cmd.ProcessState.Exited() {
			t.Fatal("the writer ended by itself:", err)
		}
	}
	s := open(t, sink.Config{Dir: dir, DB: d})
	drain(t, s)
	if s.Stats().Stored >= uint64(len(acknowledged)) {
		t.Error("the writers delivered nothing, so no insert was at risk")
	}

	var refs []string
	check(d.QueryRow(t.Context(), "SELECT groupArray(external_ref) FROM decision_rows").Scan(&refs))
	times := map[string]int{}
	for _, ref := range refs {
		times[ref]++
	}
	for _, ref := range acknowledged {
		if times[ref] != 1 {
			t.Fatalf("%s is stored %d times", ref, times[ref])
		}
	}
	if len(refs) != len(times) || len(refs) > len(acknowledged)+rounds {
		t.Errorf("%d rows for %d acknowledged calls", len(refs), len(acknowledged))
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// relay returns a DSN that reaches dsn's server through a relay, which calls
// cut in place of passing on the first bytes that hold word, and then hangs up.
func relay(t *testing.T, dsn, word string, cut func(server net.Conn, data []byte)) string {
	t.Helper()
	u, l := must(url.Parse(dsn)), must(net.Listen("tcp", "127.0.0.1:0"))
	target := u.Host
	var wg sync.WaitGroup
	var done atomic.Bool
	t.Cleanup(func() {
		l.Close()
		wg.Wait()
		if !done.Load() {
			t.Error("the relay cut nothing")
		}
	})
	wg.Go(func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			server := must(net.Dial("tcp", target))
			wg.Go(func() {
				defer client.Close()
				defer server.Close()
				_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
					if bytes.Contains(b, []byte(word)) && !done.Swap(true) {
						client.Close()
						cut(server, b)
						return 0, io.ErrClosedPipe
					}
					return server.Write(b)
				}), client)
			})
			wg.Go(func() { _, _ = io.Copy(client, server) })
		}
	})
	u.Host = l.Addr().String()
	return u.String()
}

func TestConnectionBreaksDuringInsert(t *testing.T) {
	for name, cut := range map[string]func(net.Conn, []byte){
		"before the rows": func(net.Conn, []byte) {},
		"amid the rows":   func(server net.Conn, b []byte) { must(server.Write(b[:len(b)/2])) },
		"after the rows":  func(server net.Conn, b []byte) { must(server.Write(b)) },
	} {
		t.Run(name, func(t *testing.T) {
			d := must(db.Open(relay(t, chtest.DSN(t), "second-call", cut)))
			defer d.Close()
			check(d.Migrate(t.Context()))
			s := open(t, sink.Config{DB: unmerged(t, d)})
			record(s, "first-call", "second-call")
			drain(t, s)
			expectRefs(t, d, "first-call second-call")
		})
	}
}

// A settled copy of a spool is what a gateway leaves if it dies, or loses the
// connection, after ClickHouse has taken a batch and before it hears so.
func settledCopy(t *testing.T, refs ...string) (original, twin string) {
	t.Helper()
	original, twin = t.TempDir(), t.TempDir()
	d := must(db.Open(chtest.DSN(t)))
	defer d.Close()
	s := open(t, sink.Config{Dir: original, DB: d})
	record(s, refs...)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Drain(ctx); err == nil || !strings.Contains(err.Error(), "of records are left") {
		t.Fatalf("got %v, want an error that says what is left", err)
	}
	check(s.Close())
	check(os.CopyFS(twin, os.DirFS(original)))
	return original, twin
}

func TestSpentTokenLosesNothing(t *testing.T) {
	d := chtest.DB(t)
	original, twin := settledCopy(t, "a", "b")
	drain(t, open(t, sink.Config{Dir: original, DB: d}))
	check(d.Exec(t.Context(), "DELETE FROM decision_rows WHERE true")) // the token stays
	drain(t, open(t, sink.Config{Dir: twin, DB: unmerged(t, d)}))
	expectRefs(t, d, "a b")
}

func TestRefusedRowIsSetAside(t *testing.T) {
	d := unmerged(t, chtest.DB(t))
	check(d.Exec(t.Context(), "ALTER TABLE decision_rows ADD CONSTRAINT picky CHECK question_name != 'unwelcome' AND external_ref != 'private'"))
	original, twin := settledCopy(t, "a", "private", "b")
	drain(t, open(t, sink.Config{Dir: twin, DB: d}))

	core, logs := observer.New(zap.DebugLevel)
	s := open(t, sink.Config{Dir: original, DB: d, Log: zap.New(core), MaxBytes: 1 << 20})
	drain(t, s)
	expectRefs(t, d, "a b")
	var line struct {
		Table, Error string
		Record       []byte
	}
	var r row.Record
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(original, "refused.jsonl"))), &line))
	check(r.Decode(line.Record))
	if r.Call.ExternalRef != "private" || line.Table != "decision_rows" || !strings.Contains(line.Error, "picky") {
		t.Errorf("set aside %+v", line)
	}
	if text := fmt.Sprint(logs.All()[0].ContextMap()); strings.Contains(text, "private") || !strings.Contains(text, "CONSTRAINT") {
		t.Errorf("logged %s", text)
	}

	// One call, large enough for two of its rows to pass the file's limit.
	c := call("c")
	c.RawState = bytes.Repeat([]byte("1"), 30<<10)
	for _, name := range []string{"unwelcome", "welcome", "unwelcome"} {
		next := call("").Decisions[0]
		next.QuestionName = name
		c.Decisions = append(c.Decisions, next)
	}
	s.Record(&c)
	drain(t, s)
	expectRefs(t, d, "a b c c")
	if got := s.Stats(); got != (sink.Stats{Stored: 4, Refused: 3}) {
		t.Errorf("got %+v", got)
	}
	if lines := bytes.Count(must(os.ReadFile(filepath.Join(original, "refused.jsonl"))), []byte("\n")); lines != 2 {
		t.Errorf("the file has %d lines, and room for 2", lines)
	}
}

func TestCorruptRecordsCostOnlyThemselves(t *testing.T) {
	d := chtest.DB(t)
	dir, _ := settledCopy(t, "a", "unlucky", "b")
	b := must(os.ReadFile(firstSegment(dir)))
	b[bytes.Index(b, []byte("unlucky"))]++
	b[bytes.Index(b, []byte("Which team?"))]++
	check(os.WriteFile(firstSegment(dir), b, 0o600))

	s := open(t, sink.Config{Dir: dir, DB: d})
	drain(t, s)
	expectRefs(t, d, "a b")
	if got := s.Stats(); got != (sink.Stats{Stored: 2, Corrupt: 2}) {
		t.Errorf("got %+v", got)
	}
}

func TestDatabaseOutage(t *testing.T) {
	server := chtest.Start(t)
	d := server.DB()
	s := open(t, sink.Config{DB: d})
	run(t, s)
	for i, outage := range []struct{ begin, end func() }{
		{server.Freeze, server.Thaw},
		{server.Kill, server.Restart},
		{server.Freeze, server.Restart},
	} {
		outage.begin()
		record(s, fmt.Sprint(i))
		chtest.Eventually(t, "delivery is stuck", func() bool { return s.Stats().Age > 0 })
		outage.end()
		chtest.Eventually(t, "all is stored", func() bool { return s.Stats() == sink.Stats{Stored: uint64(i + 1)} })
	}
	expectRefs(t, d, "0 1 2")

	server.Kill()
	s.RecordCount(&row.Count{Time: time.Now(), Upstream: "zev", Calls: 1})
	chtest.Eventually(t, "a batch with no call is seen to be stuck", func() bool { return s.Stats().Age > 0 })
}
