package control_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/chtest"
)

func TestKeysAcrossGateways(t *testing.T) {
	t.Parallel()
	a := start(t, chtest.DB(t))
	b := a.peer()
	b.project()
	made := a.call("POST keys", `{"scope":"ingest"}`)
	fresh := b.as(made.get("secret"))
	fresh.call("GET /v1/policies", "").is(200)

	b.run()
	a.call("DELETE keys/"+made.get("key_id"), "").is(204)
	chtest.Eventually(t, "the other gateway refuses it", func() bool { return fresh.call("GET /v1/policies", "").StatusCode() == 401 })
}

func TestARevokedKeyStaysRevokedUnderLoad(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	made := g.call("POST keys", `{"scope":"proxy"}`)
	key := []byte(made.get("secret"))
	var revoked atomic.Bool
	together(3, func(i int) {
		if i == 0 {
			g.call("DELETE keys/"+made.get("key_id"), "").is(204)
			revoked.Store(true)
			return
		}
		for checks := 0; checks < 3; {
			after := revoked.Load()
			if _, _, err := g.Directory().Project(sha256.Sum256(key)); after {
				equal(t, "after the reply", err, proxy.ErrUnknownKey)
				checks++
			}
		}
	})
}

// countingConn counts the queries that pass through to the database.
type countingConn struct {
	driver.Conn
	queries atomic.Int64
}

func (c *countingConn) QueryRow(ctx context.Context, query string, args ...any) driver.Row {
	c.queries.Add(1)
	return c.Conn.QueryRow(ctx, query, args...)
}

func TestUnknownKeysShareReads(t *testing.T) {
	d := chtest.DB(t)
	conn := &countingConn{Conn: d.Conn}
	d.Conn = conn
	g := start(t, d)
	before := conn.queries.Load()
	const keys = 1000
	together(keys, func(int) {
		_, _, err := g.Directory().Project(sha256.Sum256([]byte(apikey.New(apikey.Proxy))))
		equal(t, "an unknown key", err, proxy.ErrUnknownKey)
	})
	if n := conn.queries.Load() - before; n == 0 || n > keys/20 {
		t.Errorf("%d unknown keys took %d queries", keys, n)
	}
}

func TestOutage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ begin, end func(*chtest.Server) }{
		"dead":   {(*chtest.Server).Kill, (*chtest.Server).Restart},
		"frozen": {(*chtest.Server).Freeze, (*chtest.Server).Thaw},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := chtest.Start(t)
			g := start(t, server.DB()).run()
			q := g.ask("fraud", yesNo("Fraud?"))
			g.policy("fraud", acceptRule, toActive...)
			etag := g.call("GET /v1/policies", "").get("etag")

			c.begin(server)
			restarted := open(t, g.config, g.key).run()
			together(2, func(i int) {
				g := []gateway{g, restarted}[i]
				g.as(apikey.New(apikey.Admin)).call("GET keys", "").is(503, problem("unavailable"))
				g.call("POST keys", `{"scope":"proxy"}`).is(503, problem("unavailable"))
			})
			for _, g := range []gateway{g, restarted} {
				chtest.Eventually(t, "the outage shows", func() bool { return !g.Status().DatabaseUp })
				equal(t, "ready", g.Status().Ready, true)
				equal(t, "verdict", g.verdict("fraud", q, 0.05), "ACCEPT v1")
				g.call("GET /v1/policies", "").is(200, "etag="+etag)
				if _, _, err := g.Directory().Project(sha256.Sum256([]byte(apikey.New(apikey.Proxy)))); err == nil || errors.Is(err, proxy.ErrUnknownKey) {
					t.Errorf("an unknown key: %v", err)
				}
			}

			c.end(server)
			chtest.Eventually(t, "the database is back", func() bool { return restarted.Status().DatabaseUp })
			restarted.as(apikey.New(apikey.Admin)).call("GET keys", "").is(401)
		})
	}
}

func TestSnapshotFile(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	path := filepath.Join(g.config.DataDir, "snapshot.json")
	isPrivate(t, path)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{g.key, g.config.Secret, g.call("GET /v1/policies", "").get("state_hash_key.key_b64")} {
		equal(t, "the snapshot holds "+secret, strings.Contains(string(text), secret), false)
	}

	elsewhere := g.config
	elsewhere.DB = chtest.DB(t)
	moved := open(t, elsewhere, g.key).run()
	chtest.Eventually(t, "another database's keys are forgotten", func() bool { return moved.call("GET /v1/policies", "").StatusCode() == 401 })

	for _, damaged := range []string{"", string(text[:len(text)/2]), strings.Replace(string(text), "snapshot/1", "snapshot/2", 1)} {
		c := g.config
		c.DataDir = t.TempDir()
		if err := os.WriteFile(filepath.Join(c.DataDir, "snapshot.json"), []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		restarted := open(t, c, g.key)
		equal(t, "ready from a damaged snapshot", restarted.Status().Ready, false)
		restarted.call("GET project", "").is(200)
	}
}

func BenchmarkProject(b *testing.B) {
	g := start(b, chtest.DB(b))
	directory, key := g.Directory(), []byte(g.key)
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := directory.Project(sha256.Sum256(key)); err != nil {
			b.Fatal(err)
		}
	}
}
