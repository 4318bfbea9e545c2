package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control/api/contract"
	"trimset.dev/trimset/control/api/contract/contracttest"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
)

// A checked scene holds each reply to the OpenAPI document.
type checked struct {
	*scene
	spec *contracttest.Spec
}

// send puts the key in the route's path if it has a place for one.
func (c checked) send(route, key, body string, status int, headers ...string) contracttest.Reply {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	path = strings.NewReplacer("{key}", key, "{account}", "0a1b", "{model}", "m").Replace(path)
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(body))
	check(c.t, err)
	if !strings.Contains(route, "{key}") {
		req.Header.Set("X-Trimset-Key", key)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	check(c.t, err)
	defer resp.Body.Close()
	r := contracttest.Reply{Status: resp.StatusCode, Header: resp.Header}
	r.Body, err = io.ReadAll(resp.Body)
	check(c.t, err)
	if err := c.spec.CheckReply(method, path, r); err != nil || r.Status != status {
		c.t.Errorf("%s with a key %.4q: status %d, want %d: %.300s: %v", route, key, r.Status, status, r.Body, err)
	}
	return r
}

func (c checked) fits(schema string, r contracttest.Reply) {
	c.t.Helper()
	if err := c.spec.Fits(schema, r.Body); err != nil {
		c.t.Errorf("%s is no %s: %v", r.Body, schema, err)
	}
}

func (c checked) newKey(scope apikey.Scope) string {
	var key struct{ Secret string }
	check(c.t, json.Unmarshal(c.send("POST /v1/admin/keys", c.AdminKey, `{"scope":"`+string(scope)+`"}`, 201).Body, &key))
	return key.Secret
}

func TestTheGatewayKeepsItsContract(t *testing.T) {
	t.Parallel()
	spec, err := contracttest.Served()
	check(t, err)
	slow, err := mock.Start("127.0.0.1:0", mock.Settings{Delay: time.Second})
	check(t, err)
	t.Cleanup(func() { slow.Close() })
	c := checked{startScene(t, mock.Settings{}, "TRIMSET_UPSTREAM_SLOW_URL="+slow.URL, "TRIMSET_UPSTREAM_SLOW_FORMAT=openai-decisions"), spec}
	c.activate()

	c.relayedRoutes()
	c.verdicts()
	c.failures()
	c.openRoutes()
	c.analyst()
}

const openAICall = `{"model":"m","input":"Is it late?","questions":[{"name":"late","type":"predicate","instructions":"Late?"}]}`

// relayedRoutes calls each route that reaches the model with each kind of key.
func (c checked) relayedRoutes() {
	ingest, review, read := c.newKey(apikey.Ingest), c.newKey(apikey.Review), c.newKey(apikey.Read)
	for _, route := range c.spec.Routes() {
		method, path, _ := strings.Cut(route, " ")
		if c.spec.Scope(method, path) != "" || slices.Contains(openRoutes, route) {
			continue
		}
		body, shape, wider := "", "SystemOneError", 200
		switch {
		case slices.Contains([]string{"/v1/decisions", "/decisions"}, strings.TrimPrefix(path, "/p/{key}")):
			body, shape = openAICall, "OpenAIError"
		case strings.HasSuffix(path, "/v1/models"):
			shape = "OpenAIError" // which every client that lists models can read
		case method == "POST":
			body = string(traffic.Request("a case"))
		}
		c.send(route, c.ProxyKey, body, 200)
		c.send(route, review, body, 403)
		c.send(route, read, body, 403)
		c.fits(shape, c.send(route, apikey.New(apikey.Proxy), body, 401))
		if strings.Contains(path, "{key}") {
			wider = 403
		} else {
			c.fits(shape, c.send(route, "", body, 401))
		}
		c.send(route, ingest, body, wider)
		c.send(route, c.AdminKey, body, wider)
	}
}

func (c checked) verdicts() {
	const route = "POST " + traffic.Path
	r := c.send(route, c.ProxyKey, string(traffic.Request("a case")), 200, "X-Trimset-Verdicts", "body")
	if r.Header.Get("X-Trimset-Source") != "policy;v=1" || !bytes.Contains(r.Body, []byte(`"trimset":{`)) {
		c.t.Errorf("no verdict of the policy in %v %s", r.Header, r.Body)
	}
	for n, header := range map[int]string{2: "X-Trimset-Decision-Id", 200: "X-Trimset-Request-Id"} {
		questions := make([]string, n)
		for i := range questions {
			questions[i] = fmt.Sprintf(`"q%d":{"type":"noul","instructions":"Is it so?"}`, i)
		}
		r := c.send(route, c.ProxyKey, `{"state":"x","questions":{`+strings.Join(questions, ",")+`}}`, 200, "X-Trimset-Verdicts", "body")
		if r.Header.Get(header) == "" {
			c.t.Errorf("%d questions gave no %s", n, header)
		}
	}
	c.drained()
	c.send("GET /v1/admin/decisions", c.AdminKey, "", 200)
	c.send("GET /v1/admin/decisions/"+r.Header.Get("X-Trimset-Decision-Id"), c.AdminKey, "", 200)
	c.send("GET /v1/admin/exports/decisions", c.AdminKey, "", 200)
}

func (c checked) failures() {
	const route = "POST " + traffic.Path
	set := func(patch string) { c.send("PATCH /v1/admin/project", c.AdminKey, patch, 200) }
	large := strings.Repeat(" ", 1<<20+1)

	c.fits("ModelError", c.send(route, c.ProxyKey, "{", 400))
	set(`{"proxy_max_body_mb":1}`)
	c.fits("SystemOneError", c.send(route, c.ProxyKey, large, 413))
	c.send("POST /v1/outcomes", c.AdminKey, large, 413)
	check(c.t, c.model.Close())
	c.fits("SystemOneError", c.send(route, c.ProxyKey, string(traffic.Request("a case")), 502))

	// The upstream's format picks the shape, whatever the path.
	set(`{"upstream":{"name":"slow","timeout_ms":1}}`)
	c.fits("OpenAIError", c.send(route, c.ProxyKey, string(traffic.Request("a case")), 504))
}

var openRoutes = []string{"GET /health", "GET /ready", "GET /metrics", "GET /openapi.json", "GET /sql/ping"}

func (c checked) openRoutes() {
	for _, route := range openRoutes {
		if body := c.send(route, "", "", 200).Body; bytes.Contains(body, []byte(traffic.Question)) {
			c.t.Errorf("%s names a project's question: %.300s", route, body)
		}
	}
	c.send("GET /metrics", "", "", 200, "Accept", "text/plain")
	want, err := contract.Document()
	check(c.t, err)
	if !bytes.Equal(c.send("GET /openapi.json", "", "", 200).Body, want) {
		c.t.Error("/openapi.json is not the document that the replies were held to")
	}
}

// analyst tries the login on everything in the migrated database, so a new
// table is expected to be closed without being named here.
func (c checked) analyst() {
	views := db.Views
	access, err := engine.ReadAccess(filepath.Join(c.DataDir, "engine"))
	check(c.t, err)
	conn, err := clickhouse.Open(&clickhouse.Options{
		Addr: []string{access.NativeAddr()},
		Auth: clickhouse.Auth{Database: db.DefaultName, Username: engine.Analyst, Password: access.AnalystPassword},
	})
	check(c.t, err)
	defer conn.Close()

	for _, view := range views {
		if err := conn.Exec(c.t.Context(), "SELECT * FROM "+view); err != nil {
			c.t.Errorf("the analyst cannot read %s: %v", view, err)
		}
	}
	var closed []string
	const rest = "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase() AND name NOT IN (?)"
	check(c.t, c.tables().QueryRow(c.t.Context(), rest, views).Scan(&closed))
	if !slices.Contains(closed, "raw_states") || !slices.Contains(closed, "decision_facts") {
		c.t.Fatalf("the list of tables and inner views is incomplete: %v", closed)
	}
	closed = append(closed, "system.users", "file('access.json', LineAsString)", "url('"+c.URL+"/health', LineAsString)")
	for _, source := range closed {
		err := conn.Exec(c.t.Context(), "SELECT * FROM "+source)
		if err == nil || !strings.Contains(err.Error(), "Not enough privileges") {
			c.t.Errorf("the analyst read %s: got %v, want a refusal", source, err)
		}
	}
	if conn.Exec(c.t.Context(), "SELECT * FROM merge('^raw_states$')") == nil {
		c.t.Error("the analyst read a table through merge")
	}
}
