package control_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/chtest"
)

func TestProjectSettings(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.call("GET project", "").is(200, "name=default", "available.upstreams.#=2", "available.alert_channels.#=0",
		"settings.upstream=map[credentials:passthrough fallback:<nil> name:openai timeout_ms:60000]", "settings.proxy_max_body_mb=8",
		"settings.retention_days=400", "settings.unlabeled_retention_days=400", "settings.refit_schedule=0 3 * * *",
		"settings.privacy=map[raw_state_retention_days:30 store_raw_state:false tag_allowlist:<nil>]")

	g.call("PATCH project", `{"upstream":{"timeout_ms":250,"credentials":"server"},"retention_days":30,"proxy_max_body_mb":32,
		"prices":{"a":{"input":2,"output":8},"b":{"input":1,"cached_input":0}},"privacy":{"tag_allowlist":[]}}`).
		is(200, "settings.upstream.name=openai", "settings.unlabeled_retention_days=30", "settings.privacy.raw_state_retention_days=30")
	p := g.project()
	equal(t, "timeout", p.Timeout, 250*time.Millisecond)
	equal(t, "credentials", p.ServerCredentials, true)
	equal(t, "body limit", p.MaxBody, 32<<20)
	equal(t, "price of a", p.Prices["a"], proxy.Price{Input: 2, CachedInput: 2, Output: 8})
	equal(t, "price of b", p.Prices["b"], proxy.Price{Input: 1})
	equal(t, "an empty allowlist is one", p.TagAllowlist != nil, true)

	g.call("PATCH project", `{"upstream":{"timeout_ms":null},"prices":{"a":null},"privacy":null}`).
		is(200, "settings.upstream.timeout_ms=60000", "settings.upstream.credentials=server", "settings.prices.a=absent", "settings.prices.b.input=1")
	equal(t, "no allowlist", g.project().TagAllowlist == nil, true)

	before := string(g.call("GET project", "").Body())
	for patch, pointer := range map[string]string{
		`{"upstream":{"name":"acme-only"}}`:          "/upstream/name",
		`{"upstream":{"name":"zev"}}`:                "/upstream/credentials",
		`{"upstream":{"url":"http://x"}}`:            "/upstream/url",
		`{"upstream":{"timeout_ms":0}}`:              "/upstream/timeout_ms",
		`{"upstream":{"credentials":"mine"}}`:        "/upstream/credentials",
		`{"prices":{"a/b":{"input":-1}}}`:            "/prices/a~1b/input",
		`{"proxy_max_body_mb":33}`:                   "/proxy_max_body_mb",
		`{"retention_days":1.5}`:                     "/retention_days",
		`{"unlabeled_retention_days":31}`:            "/unlabeled_retention_days",
		`{"unlabeled_retention_days":0}`:             "/unlabeled_retention_days",
		`{"refit_schedule":"nightly"}`:               "/refit_schedule",
		`{"refit_schedule":"TZ=UTC"}`:                "/refit_schedule",
		`{"refit_schedule":"0 0 30 2 *"}`:            "/refit_schedule",
		`{"privacy":{"tag_allowlist":["a b"]}}`:      "/privacy/tag_allowlist/0",
		`{"privacy":{"raw_state_retention_days":0}}`: "/privacy/raw_state_retention_days",
		`{"bogus":null}`:                             "/bogus",
		`null`:                                       "absent",
	} {
		g.call("PATCH project", patch).is(422, "pointer="+pointer)
	}
	equal(t, "the project after refusals", string(g.call("GET project", "").Body()), before)
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.call("GET project", "").is(200, "settings.routes.#=0")
	g.call("PATCH project", `{"routes":[{"path":"/typesafe/*","upstream":"zev"},{"path":null,"model":"gpt-*","upstream":"openai"}]}`).
		is(200, "settings.routes.0.path=/typesafe/*", "settings.routes.0.model=null", "settings.routes.1.model=gpt-*")
	equal(t, "routes", fmt.Sprint(g.project().Routes), "[{/typesafe/*  zev} { gpt-* openai}]")

	const route = `{"model":"m","upstream":"zev"}`
	for patch, pointer := range map[string]string{
		`{"routes":[{"upstream":"zev"}]}`:                                 "/routes/0",
		`{"routes":[{"model":"m"}]}`:                                      "/routes/0/upstream",
		`{"routes":[` + route + `,{"model":"m","upstream":"acme-only"}]}`: "/routes/1/upstream",
		`{"routes":[{"model":"","upstream":"zev"}]}`:                      "/routes/0/model",
		`{"routes":[{"path":"v1","upstream":"zev"}]}`:                     "/routes/0/path",
		`{"routes":[{"path":"/v1?a","upstream":"zev"}]}`:                  "/routes/0/path",
		`{"routes":[{"model":"m","url":"http://x"}]}`:                     "/routes/0/url",
		`{"routes":[` + strings.Repeat(route+",", 100) + route + `]}`:     "/routes",
		`{"upstream":{"credentials":"server"}}`:                           "/upstream/credentials", // zev has no key
	} {
		g.call("PATCH project", patch).is(422, "pointer="+pointer)
	}

	c := g.config
	c.Upstreams = []control.Upstream{{Name: "openai"}}
	gone := open(t, c, g.key)
	equal(t, "routes once zev is gone", fmt.Sprint(gone.project().Routes), "[{/typesafe/*  } { gpt-* openai}]")
	gone.call("PATCH project", `{"retention_days":9}`).is(200)
	gone.call("PATCH project", `{"routes":null}`).is(200, "settings.routes.#=0")
}

func TestFallback(t *testing.T) {
	t.Parallel()
	c := start(t, chtest.DB(t))
	config := c.config
	config.Upstreams = []control.Upstream{{Name: "default", Format: "systemone"}, {Name: "spare", Format: "systemone"}, {Name: "openai", Format: "openai-decisions"}}
	g := open(t, config, c.key)
	g.call("PATCH project", `{"upstream":{"name":"default","fallback":{"name":"spare","after_ms":300}}}`).is(200, "settings.upstream.fallback.model=null")
	equal(t, "the fallback", g.project().Fallback, proxy.Fallback{Upstream: "spare", After: 300 * time.Millisecond})
	for fallback, pointer := range map[string]string{
		`{"name":"nowhere"}`: "/name", `{"name":"openai"}`: "/name", `{"name":"default"}`: "", `{"after_ms":0}`: "/after_ms", `{"model":""}`: "/model",
	} {
		g.call("PATCH project", `{"upstream":{"fallback":`+fallback+`}}`).is(422, "pointer=/upstream/fallback"+pointer)
	}
	g.call("PATCH project", `{"upstream":{"fallback":null}}`).is(200, "settings.upstream.fallback=null")
	equal(t, "none", g.project().Fallback, proxy.Fallback{})
}

func TestChoiceOfUpstream(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	acme := g.newProject("acme")
	equal(t, "the first allowed by name", acme.project().Upstream, "acme-only")
	acme.call("PATCH project", `{"upstream":{"name":"zev"}}`).is(200)

	restarted := func(key string, upstreams ...control.Upstream) gateway {
		c := g.config
		c.Upstreams = upstreams
		return open(t, c, key)
	}
	equal(t, "default before others", restarted(g.key, control.Upstream{Name: "a"}, control.Upstream{Name: "default"}).project().Upstream, "default")
	equal(t, "none allowed", restarted(g.key, upstreams[2]).project().Upstream, "")
	equal(t, "allowed by id", restarted(g.key, control.Upstream{Name: "a", Projects: []string{g.project().ID.String()}}).project().Upstream, "a")
	gone := restarted(acme.key, control.Upstream{Name: "default"})
	equal(t, "the chosen one is gone", gone.project().Upstream, "")
	gone.call("PATCH project", `{"retention_days":9}`).is(200)
}

func TestKeys(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	made := g.call("POST keys", `{"scope":"ingest","label":"ci"}`).is(201, "scope=ingest", "label=ci", "last_used_at=null", "revoked_at=null")
	secret, id := made.get("secret"), made.get("key_id")
	first := g.call("GET keys?limit=2", "").is(200, "items.#=2", "items.0.key_id="+id, "items.0.prefix="+secret[:8], "items.0.secret=absent", "items.0.sha256=absent")
	g.call("GET keys?limit=2&cursor="+first.get("next_cursor"), "").is(200, "items.#=1", "next_cursor=null")

	g.as(secret).call("GET /v1/policies", "").is(200)
	g.run()
	chtest.Eventually(t, "the key shows as used", func() bool { return g.call("GET keys", "").get("items.0.last_used_at") != "null" })

	g.call("DELETE keys/"+id, "").is(204)
	_, _, err := g.Directory().Project(sha256.Sum256([]byte(secret)))
	equal(t, "a revoked key", err, proxy.ErrUnknownKey)
	revokedAt := g.call("GET keys", "").get("items.0.revoked_at")
	equal(t, "it has a time", revokedAt != "null", true)
	g.call("DELETE keys/"+id, "").is(204)
	g.call("GET keys", "").is(200, "items.0.revoked_at="+revokedAt)
}

func TestTheLastAdminKeySurvivesARace(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t)).newProject("race")
	ids, gateways := []string{g.call("GET keys", "").get("items.0.key_id")}, []gateway{g}
	for range 3 {
		made := g.call("POST keys", `{"scope":"admin"}`)
		ids, gateways = append(ids, made.get("key_id")), append(gateways, g.peer().synced().as(made.get("secret")))
	}
	statuses := make([]int, len(ids))
	together(len(ids), func(i int) { statuses[i] = gateways[i].call("DELETE keys/"+ids[i], "").StatusCode() })
	if !slices.Equal(slices.Sorted(slices.Values(statuses)), []int{204, 204, 204, 409}) {
		t.Fatalf("statuses %v", statuses)
	}
	gateways[slices.Index(statuses, 409)].call("GET keys", "").is(200)
}

func TestBootstrapHandsOutKeysOnce(t *testing.T) {
	t.Parallel()
	g := open(t, control.Config{DB: chtest.DB(t), DataDir: t.TempDir()}, "")
	if _, err := g.Bootstrap(t.Context(), apikey.New(apikey.Proxy)); !errors.Is(err, control.ErrAdminKey) {
		t.Errorf("with a proxy key: %v", err)
	}
	equal(t, "ready with no project", g.Status().Ready, false)

	gateways, keys := []gateway{g, g.peer(), g.peer()}, make([]*control.FirstKeys, 3)
	together(3, func(i int) {
		var err error
		keys[i], err = gateways[i].Bootstrap(t.Context(), "")
		equal(t, "error", err, nil)
	})
	keys = slices.DeleteFunc(keys, func(k *control.FirstKeys) bool { return k == nil })
	if len(keys) != 1 {
		t.Fatalf("%d gateways got keys", len(keys))
	}
	for _, g := range gateways {
		equal(t, "ready", g.Status().Ready, true)
		g.as(keys[0].Admin).call("GET keys", "").is(200, "items.#=2")
		g.as(keys[0].Proxy).project()
		if again, err := g.Bootstrap(t.Context(), ""); again != nil || err != nil {
			t.Errorf("a second start: %v, %v", again, err)
		}
	}
}

func TestBootstrapAfterDyingHalfWay(t *testing.T) {
	t.Parallel()
	g := open(t, control.Config{DB: chtest.DB(t), DataDir: t.TempDir()}, "")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := g.Bootstrap(ctx, ""); err == nil {
		t.Fatal("a cancelled start succeeded")
	}
	// The project of that start is stored after all, with keys that nobody saw.
	note, err := os.ReadFile(filepath.Join(g.config.DataDir, "first-project"))
	if err != nil {
		t.Fatal(err)
	}
	if err := project.Create(t.Context(), g.config.DB, uuid.MustParse(string(note[:36])), "default", project.NewKey(apikey.New(apikey.Admin), "")); err != nil {
		t.Fatal(err)
	}
	keys, err := open(t, g.config, "").Bootstrap(t.Context(), "")
	if keys == nil {
		t.Fatalf("locked out: %v", err)
	}
	g.as(keys.Admin).call("GET project", "").is(200)
}

func TestLoadSecret(t *testing.T) {
	dir := t.TempDir()
	first, err := control.LoadSecret(dir)
	if err != nil || len(first) < 32 {
		t.Fatalf("%q, %v", first, err)
	}
	again, _ := control.LoadSecret(dir)
	equal(t, "the second time", again, first)
	other, _ := control.LoadSecret(t.TempDir())
	equal(t, "another folder has the same", other == first, false)
	isPrivate(t, filepath.Join(dir, "secret"))
}

func isPrivate(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "mode of "+path, info.Mode(), 0o600)
}
