package db_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

func TestWhatReplicasNeedWithNoClusterNamed(t *testing.T) {
	dsn := chtest.DSN(t)
	d := open(t, dsn)
	if err := d.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}

	t.Run("every read is sequential", func(t *testing.T) {
		// This stands for a replica that has no document until a read makes it catch up.
		lagging := open(t, dsn+"?"+url.Values{
			"select_sequential_consistency": {"0"},
			"additional_table_filters":      {"{'documents':'getSetting(''select_sequential_consistency'') = 1'}"},
		}.Encode())
		doc := db.Document{Key: db.Key{Kind: "tombstone"}, Body: []byte("{}")}
		if _, err := d.Swap(t.Context(), doc); err != nil {
			t.Fatal(err)
		}
		if n := one[uint64](t, lagging, "SELECT count(writer) FROM documents SETTINGS select_sequential_consistency = 0"); n != 0 {
			t.Fatal("the stand-in does not lag")
		}
		if _, err := lagging.Swap(t.Context(), doc); !errors.Is(err, db.ErrConflict) {
			t.Errorf("a second writer of one version got %v", err)
		}
		if stamp, err := lagging.Stamp(t.Context(), doc.Kind); stamp == 0 {
			t.Errorf("the stamp misses a document: %v", err)
		}
		if docs, err := lagging.Changed(t.Context(), nil, doc.Kind); len(docs) != 1 {
			t.Errorf("%d documents have changed: %v", len(docs), err)
		}
	})

	t.Run("an insert whose content repeats is stored", func(t *testing.T) {
		// With a window and no token, a table compares content as a replicated one does.
		exec(t, d, "ALTER TABLE action_rows MODIFY SETTING non_replicated_deduplication_window = 100")
		id := uuid.New()
		for name, report := range map[string]func(action string) error{
			"a batch": func(action string) error {
				return store.New(d).AddReports(t.Context(), uuid.Nil, []store.ActionReport{{DecisionID: id, Action: action}})
			},
			"a statement": func(action string) error {
				return d.Exec(t.Context(), "\n\tINSERT INTO action_rows (decision_id, action_taken) VALUES (?, ?)", id, action)
			},
		} {
			for _, action := range []string{"ACCEPT", "BLOCK", "ACCEPT"} {
				if err := report(action); err != nil {
					t.Fatal(err)
				}
			}
			if got := one[string](t, d, "SELECT toString(action_taken) FROM action_rows FINAL"); got != "ACCEPT" {
				t.Errorf("%s: the last report shows as %s", name, got)
			}
		}
	})
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ln.Close() })
	return ln
}

// dsnOf returns the login to a server's database at other addresses.
func dsnOf(server *chtest.Server, scheme, options string, hosts ...string) string {
	return fmt.Sprintf("%s://trimset:%s@%s/trimset%s", scheme, server.Access().Password, strings.Join(hosts, ","), options)
}

func TestHostsAndProtocols(t *testing.T) {
	servers := chtest.StartCluster(t, 2) // for their common login
	sick, sound := servers[0], servers[1]
	exec(t, open(t, sound.DSN()), "CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT 7 AS n")

	t.Run("a silent host leaves time for the next", func(t *testing.T) {
		silent := listen(t).Addr().String()
		for scheme, addr := range map[string]string{"clickhouse": sound.Access().NativeAddr(), "http": sound.Access().HTTPAddr()} {
			ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second)
			defer cancel()
			if err := open(t, dsnOf(sound, scheme, "", silent, addr)).Ping(ctx); err != nil {
				t.Errorf("%s: %v", scheme, err)
			}
		}
	})

	t.Run("a read-only or lagging replica is left", func(t *testing.T) { leavesAReplica(t, sick, sound) })

	t.Run("https needs no option, and a deletion outlasts the read timeout", func(t *testing.T) {
		front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: sound.Access().HTTPAddr()}))
		defer front.Close()
		d := open(t, dsnOf(sound, "https", "?skip_verify=true&read_timeout=100ms", front.Listener.Addr().String()))
		if found, err := d.Purge(t.Context(), "t", "n = 7 + sleep(0.2)"); !found {
			t.Errorf("the deletion found nothing: %v", err)
		}
		if err := d.Exec(t.Context(), "SELECT sleep(0.3)"); !db.Unavailable(err) {
			t.Errorf("with no deadline, a slow query got %v", err)
		}
	})

	t.Run("an old server is refused", func(t *testing.T) { refusesAnOldServer(t, sound) })
}

func leavesAReplica(t *testing.T, sick, sound *chtest.Server) {
	t.Helper()
	const options = "?allow_custom_error_code_in_throwif=1"
	both := dsnOf(sound, "clickhouse", options, sick.Access().NativeAddr(), sound.Access().NativeAddr())
	exec(t, open(t, sound.DSN()), "CREATE FUNCTION refuse AS (n, code) -> 0")
	exec(t, open(t, sick.DSN()), "CREATE FUNCTION refuse AS (n, code) -> throwIf(n = 7, 'behind', toInt32(code))")
	for code, left := range map[int]bool{242: true, 289: true, 241: false} {
		d := open(t, both)
		if err := d.QueryRow(t.Context(), "SELECT refuse(7, ?)", code).Scan(new(uint8)); (err == nil) != left {
			t.Errorf("a query that meets error %d: %v", code, err)
		}
		if port := one[uint16](t, d, "SELECT getServerPort('tcp_port')"); (int(port) == sound.Access().NativePort) != left {
			t.Errorf("after error %d, the next query goes to port %d", code, port)
		}
	}

	// A read-only table refuses a batch only when its rows come.
	for _, server := range []*chtest.Server{sick, sound} {
		exec(t, open(t, server.DSN()+options), `CREATE TABLE documents (kind String, project_id UUID, id String, version UInt64, writer UUID, body String,
				refused UInt8 MATERIALIZED refuse(length(kind), 242)) ENGINE = MergeTree ORDER BY id`)
	}
	if _, err := open(t, both).Swap(t.Context(), db.Document{Key: db.Key{Kind: "project"}}); err != nil {
		t.Errorf("a write that meets a read-only replica: %v", err)
	}
	if n := one[uint64](t, open(t, sound.DSN()), "SELECT count() FROM documents"); n != 1 {
		t.Errorf("the sound replica has %d documents", n)
	}
}

func refusesAnOldServer(t *testing.T, sound *chtest.Server) {
	t.Helper()
	for version, want := range map[[2]byte]error{{24, 11}: db.ErrOldServer, {23, 12}: db.ErrOldServer, {24, 12}: db.ErrNoSchema, {25, 1}: db.ErrNoSchema} {
		dsn := dsnOf(sound, "clickhouse", "", posingAs(t, sound.Access().NativeAddr(), version))
		if err := open(t, dsn).CheckSchema(t.Context()); !errors.Is(err, want) {
			t.Errorf("%v: %v", version, err)
		}
		if !errors.Is(want, db.ErrOldServer) {
			continue
		}
		for _, dsn := range []string{dsn, dsn + "_new", dsn + "?a_later_setting=1"} {
			if err := open(t, dsn).Migrate(t.Context()); !errors.Is(err, want) {
				t.Errorf("%v is migrated: %v", version, err)
			}
		}
	}
}

// posingAs returns the address of a relay that puts another version in a server's greeting.
func posingAs(t *testing.T, server string, version [2]byte) string {
	t.Helper()
	ln := listen(t)
	relay := func(near net.Conn) {
		defer near.Close()
		far, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		const name = "\x00\x0aClickHouse"
		greeting := make([]byte, len(name)+len(version))
		if _, err := io.ReadFull(far, greeting); err == nil && bytes.HasPrefix(greeting, []byte(name)) {
			copy(greeting[len(name):], version[:])
		}
		_, _ = io.Copy(near, io.MultiReader(bytes.NewReader(greeting), far))
	}
	go func() {
		for near, err := ln.Accept(); err == nil; near, err = ln.Accept() {
			go relay(near)
		}
	}()
	return ln.Addr().String()
}

func TestAContradictoryDSNDoesNotBlameThePassword(t *testing.T) {
	for _, dsn := range []string{"https://u:p@127.0.0.1:1/db?secure=false", "http://u:p@127.0.0.1:1/db?secure=true"} {
		if _, err := db.Open(dsn); err == nil || !strings.Contains(err.Error(), "secure must agree") || strings.Contains(err.Error(), "password") {
			t.Errorf("Open(%q) = %v", dsn, err)
		}
	}
}
