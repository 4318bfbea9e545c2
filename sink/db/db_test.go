package db_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func exec(t *testing.T, d *db.DB, query string, args ...any) {
	t.Helper()
	if err := d.Exec(t.Context(), query, args...); err != nil {
		t.Fatal(err)
	}
}

func one[T any](t *testing.T, d *db.DB, query string, args ...any) (v T) {
	t.Helper()
	if err := d.QueryRow(t.Context(), query, args...).Scan(&v); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return v
}

func open(t *testing.T, dsn string) *db.DB {
	t.Helper()
	d, err := db.Open(dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}

func TestBadDSNHidesThePassword(t *testing.T) {
	for _, dsn := range []string{
		"hunter2",
		"user:hunter2@127.0.0.1:1",
		"postgres://user:hunter2@127.0.0.1:1/db",
		"clickhouse://user:hunter2@127.0.0.1/db",
		"clickhouse://user:hunter2/x@127.0.0.1:1/db",
		"clickhouse://user:1/hunter2@127.0.0.1:1/db",
		"clickhouse://user:hunter2%zz@127.0.0.1:1/db",
		"clickhouse://user:hunter2@127.0.0.1:1/d`b",
		"clickhouse://127.0.0.1:1/db?dial_timeout=hunter2",
	} {
		if _, err := db.Open(dsn); !errors.Is(err, db.ErrDSN) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) = %v", dsn, err)
		}
	}
}

func TestBinding(t *testing.T) {
	d := chtest.DB(t)
	texts := []string{"", `\`, `\'`, `' OR 1 --`, "a\x00b", "\xff\xfe", "?", `\?`, "$1 @a {a:String}", "/* \n\t"}
	for _, text := range texts {
		if got := one[string](t, d, "SELECT concat(?, ?)", text, []byte(text)); got != text+text {
			t.Errorf("%q twice came back as %q", text, got)
		}
	}
	if got := one[[]string](t, d, "SELECT ?", texts); !slices.Equal(got, texts) {
		t.Errorf("the list came back as %q", got)
	}

	at := time.Date(2026, 1, 2, 3, 4, 5, 678901000, time.UTC)
	if got := one[time.Time](t, d, "SELECT fromUnixTimestamp64Micro(?)", at.UnixMicro()); !got.Equal(at) {
		t.Errorf("microseconds came back as %v", got)
	}
	if got := one[time.Time](t, d, "SELECT ?", at); !got.Equal(at.Truncate(time.Second)) {
		t.Errorf("a time came back as %v", got)
	}

	for n, fits := range map[int]bool{6000: true, 7000: false} {
		if err := d.Exec(t.Context(), "SELECT 1 FROM decisions WHERE decision_id IN (?)", make([]uuid.UUID, n)); (err == nil) != fits {
			t.Errorf("%d UUIDs: %.200v", n, err)
		}
	}
}

// insert sends n decisions, each in a month of its own.
func insert(ctx context.Context, d *db.DB, n int, verdict string) error {
	batch, err := d.PrepareBatch(ctx, "INSERT INTO decision_rows (ts, question_id, verdict)")
	if err != nil {
		return err
	}
	defer batch.Close()
	for i := range n {
		if err := batch.Append(time.Date(2026, time.Month(1+i), 1, 0, 0, 0, 0, time.UTC), "q", verdict); err != nil {
			return err
		}
	}
	return batch.Send()
}

func TestOnceHoldsAcrossPartitionsViewsAndAKill(t *testing.T) {
	server := chtest.Start(t)
	d := server.DB()
	send := func(token string) (rows, sightings uint64) {
		// Merges would hide a repeat.
		exec(t, d, "SYSTEM STOP MERGES")
		if err := insert(db.Once(t.Context(), token), d, 3, "ACCEPT"); err != nil {
			t.Fatal(err)
		}
		return one[uint64](t, d, "SELECT count() FROM decision_rows"), one[uint64](t, d, "SELECT count() FROM question_sightings")
	}
	rows, sightings := send("a")
	if rows != 3 || sightings == 0 {
		t.Fatalf("stored %d rows and %d sightings", rows, sightings)
	}
	if r, s := send("a"); r != rows || s != sightings {
		t.Errorf("after a repeat: %d rows and %d sightings", r, s)
	}
	server.Restart()
	if r, s := send("a"); r != rows || s > sightings {
		t.Errorf("after a kill and a repeat: %d rows and %d sightings", r, s)
	}
	if r, _ := send("b"); r != 2*rows {
		t.Errorf("after another token: %d rows", r)
	}
}

func TestRefused(t *testing.T) {
	d := chtest.DB(t)
	for query, want := range map[string]bool{
		"INSERT INTO decision_rows (tag_keys) SELECT ['no value']":                  true,
		"INSERT INTO missing SELECT 1":                                              false,
		"INSERT INTO decision_rows (missing) SELECT 1":                              false,
		"SELECT groupArray(number) FROM numbers(1e7) SETTINGS max_memory_usage = 1": false,
	} {
		if err := d.Exec(t.Context(), query); err == nil || db.Refused(err) != want {
			t.Errorf("%s: Refused(%v) is not %t", query, err, want)
		}
	}
}

func TestCallsEndWithTheirContextWhenTheServerIsFrozen(t *testing.T) {
	server := chtest.Start(t)
	calls := map[string]func(context.Context, *db.DB) error{
		"ping":    func(ctx context.Context, d *db.DB) error { return d.Ping(ctx) },
		"migrate": func(ctx context.Context, d *db.DB) error { return d.Migrate(ctx) },
		"insert":  func(ctx context.Context, d *db.DB) error { return insert(ctx, d, 1, "") },
		"list": func(ctx context.Context, d *db.DB) error {
			_, err := d.List(ctx, "kind", uuid.Nil)
			return err
		},
	}
	connected := map[string]*db.DB{}
	for name := range calls {
		connected[name] = server.DB()
	}
	check := func(ctx context.Context, cancel func(), name string, call func() error) {
		time.AfterFunc(50*time.Millisecond, cancel)
		done := make(chan error, 1)
		go func() { done <- call() }()
		select {
		case err := <-done:
			if err == nil || db.Refused(err) || ctx.Err() == nil {
				t.Errorf("%s: %v", name, err)
			}
		case <-time.After(5 * time.Second):
			t.Errorf("%s outlived its context", name)
		}
	}
	sending, cancelSend := context.WithCancel(t.Context())
	batch, err := server.DB().PrepareBatch(sending, "INSERT INTO raw_states (state)")
	if err == nil {
		err = batch.Append(strings.Repeat("more than a socket holds", 1<<20))
	}
	if err != nil {
		t.Fatal(err)
	}

	server.Freeze()
	check(sending, cancelSend, "send", batch.Send)
	for name, call := range calls {
		for state, d := range map[string]*db.DB{"connected": connected[name], "connecting": open(t, server.DSN())} {
			ctx, cancel := context.WithCancel(t.Context())
			check(ctx, cancel, name+" when "+state, func() error { return call(ctx, d) })
		}
	}
	server.Thaw()
	if err := connected["ping"].Ping(t.Context()); err != nil {
		t.Errorf("after the thaw: %v", err)
	}
}
