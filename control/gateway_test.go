package control_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"trimset.dev/trimset/control"
	"trimset.dev/trimset/control/api"
	"trimset.dev/trimset/control/api/contract/contracttest"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // The heap is small, and most of it soon garbage.
	chtest.MainReusing(m)
}

var upstreams = []control.Upstream{
	{Name: "zev", Format: wire.SystemOne},
	{Name: "openai", Format: wire.OpenAIDecisions, ServerKey: true},
	{Name: "acme-only", Format: wire.SystemOne, Projects: []string{"acme"}},
}

// A gateway is a Plane with its API, called with one project's admin key.
type gateway struct {
	*control.Plane
	t       testing.TB
	config  control.Config
	handler fasthttp.RequestHandler
	key     string
}

func open(tb testing.TB, c control.Config, key string) gateway {
	tb.Helper()
	c.Secret, c.Log = "a test's secret", zaptest.NewLogger(tb, zaptest.Level(zap.WarnLevel))
	c.Upstreams = slices.Clone(c.Upstreams)
	for i, u := range c.Upstreams {
		c.Upstreams[i].Format = cmp.Or(u.Format, wire.SystemOne) // as the operator's settings do
	}
	plane, err := control.Open(c)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(plane.Close)
	r := proxy.NewRouter(api.NotFound, api.MethodNotAllowed)
	plane.Mount(r)
	return gateway{Plane: plane, t: tb, config: c, handler: r.Handler, key: key}
}

// start returns the first gateway on a database. It does not poll unless run.
func start(tb testing.TB, d *db.DB) gateway {
	tb.Helper()
	g := open(tb, control.Config{DB: d, DataDir: tb.TempDir(), Upstreams: upstreams}, apikey.New(apikey.Admin))
	if _, err := g.Bootstrap(tb.Context(), g.key); err != nil {
		tb.Fatal(err)
	}
	return g
}

// peer returns another gateway on the same database.
func (g gateway) peer() gateway {
	c := g.config
	c.DataDir = g.t.TempDir()
	return open(g.t, c, g.key)
}

func (g gateway) run() gateway {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { g.Run(ctx) })
	g.t.Cleanup(func() { cancel(); wg.Wait() })
	return g
}

// work does jobs, and the periodic tasks that are named, until the test ends or stop is called.
// RunJobs would start every task, which costs more than most tests do.
func (g gateway) work(tasks ...string) (stop func()) {
	jobs := g.Services().Jobs
	return background(g.t, func(ctx context.Context) {
		var repeating sync.WaitGroup
		defer repeating.Wait()
		for _, name := range tasks {
			repeating.Go(func() { jobs.Repeat(ctx, name) })
		}
		jobs.Work(ctx)
	})
}

// synced has the gateway learn the keys now. A call with an unknown key allows that only a second.
func (g gateway) synced() gateway {
	if err := g.Services().Directory.Sync(g.t.Context()); err != nil {
		g.t.Fatal(err)
	}
	return g
}

func (g gateway) as(key string) gateway {
	g.key = key
	return g
}

func (g gateway) newProject(name string) gateway {
	key := apikey.New(apikey.Admin)
	if err := project.Create(g.t.Context(), g.config.DB, uuid.New(), name, project.NewKey(key, "")); err != nil {
		g.t.Fatal(err)
	}
	return g.as(key).synced()
}

func (g gateway) project() *proxy.Project {
	g.t.Helper()
	p, _, err := g.Directory().Project(sha256.Sum256([]byte(g.key)))
	if err != nil {
		g.t.Fatal(err)
	}
	return p
}

type reply struct {
	*fasthttp.Response
	t    testing.TB
	line string
}

// call sends a request such as "GET keys". A relative path is under /v1/admin.
// The reply must fit the OpenAPI document.
func (g gateway) call(line, body string, headers ...string) reply {
	g.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	if path[0] != '/' {
		path = "/v1/admin/" + path
	}
	c := new(fasthttp.RequestCtx)
	c.Request.Header.SetMethod(method)
	c.Request.SetRequestURI(path)
	c.Request.Header.Set("Authorization", "Bearer "+g.key)
	for i := 0; i < len(headers); i += 2 {
		c.Request.Header.Set(headers[i], headers[i+1])
	}
	c.Request.SetBodyString(body)
	g.handler(c)
	r := reply{&c.Response, g.t, fmt.Sprintf("%s %.200s", line, body)}
	// A benchmark would time the check, and hold a whole stream in memory.
	if _, timed := g.t.(*testing.B); !timed {
		r.fitsDocument(method, path)
	}
	return r
}

func openAPI(tb testing.TB) *contracttest.Spec {
	tb.Helper()
	spec, err := contracttest.Served()
	if err != nil {
		tb.Fatal(err)
	}
	return spec
}

func (r reply) fitsDocument(method, path string) {
	r.t.Helper()
	header := http.Header{}
	for name, value := range r.Header.All() {
		header.Add(string(name), string(value))
	}
	err := openAPI(r.t).CheckReply(method, path, contracttest.Reply{Status: r.StatusCode(), Header: header, Body: r.Body()})
	if err != nil {
		r.t.Errorf("%s: the reply departs from control/api/contract/openapi: %.1000v", r.line, err)
	}
}

// get returns the text of the value at a dotted path. "#" is a length.
func (r reply) get(path string) string {
	var v any
	if err := json.Unmarshal(r.Body(), &v); err != nil {
		return "not JSON"
	}
	for step := range strings.SplitSeq(path, ".") {
		switch node := v.(type) {
		case map[string]any:
			var ok bool
			v, ok = node[step]
			if !ok {
				return "absent"
			}
		case []any:
			if step == "#" {
				return strconv.Itoa(len(node))
			}
			i, err := strconv.Atoi(step)
			if err != nil || i >= len(node) {
				return "absent"
			}
			v = node[i]
		default:
			return "absent"
		}
	}
	if v == nil {
		return "null"
	}
	return fmt.Sprint(v)
}

// is checks the status, and members given as "path=value".
func (r reply) is(status int, members ...string) reply {
	r.t.Helper()
	if r.StatusCode() != status {
		r.t.Errorf("%s: status %d, want %d: %s", r.line, r.StatusCode(), status, r.Body())
		return r
	}
	for _, member := range members {
		path, want, _ := strings.Cut(member, "=")
		if got := r.get(path); got != want {
			r.t.Errorf("%s: %s is %s, want %s", r.line, path, got, want)
		}
	}
	return r
}

func problem(slug string) string { return "type=https://trimset.dev/problems/" + slug }

// ask stores one decision on a question, given as a System One request has it.
func (g gateway) ask(name, spec string) *wire.Question {
	g.t.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":`+spec+`}`))
	if err != nil {
		g.t.Fatal(err)
	}
	q := asked[0].Question
	now := time.Now()
	err = sink.Insert(g.t.Context(), g.config.DB, []row.Call{{
		Project: g.project().ID, Time: now, Format: wire.SystemOne, ModelRequested: "zev", ModelServed: "zev-1",
		Decisions: []row.Decision{{ID: wire.NewDecisionID(now), Question: q, QuestionName: name}},
	}})
	if err != nil {
		g.t.Fatal(err)
	}
	return q
}

func yesNo(instructions string) string {
	return `{"type":"noul","instructions":"` + instructions + `"}`
}

func tools(options string) string {
	return `{"type":"choice","instructions":"Which tool?","options":[` + options + `]}`
}

const (
	acceptRule = `{"id":"accept","action":"ACCEPT","scalar":"p","op":"lt","threshold":0.1}`
	selectRule = `{"id":"select","action":"SELECT","scalar":"top","op":"ge","threshold":0.8}`
)

// manual audits nothing, so that its verdicts are certain.
func manual(question, rule string) string {
	return `{"question":"` + question + `","model_served":"zev-1","audit_fraction":0,"rules":[` + rule + `]}`
}

// policy makes a draft, takes it through some actions and returns its id.
func (g gateway) policy(question, rule string, actions ...string) string {
	g.t.Helper()
	id := g.call("POST policies", manual(question, rule)).is(201, "state=draft").get("policy.policy_id")
	for _, action := range actions {
		g.move(id, action).is(200)
	}
	return id
}

var toActive = []string{"submit", "approve", "activate"}

func (g gateway) move(id, action string) reply {
	return g.call("POST policies/"+id+"/transitions", `{"action":"`+action+`","reason":"because"}`)
}

// verdict returns what the proxy would say, as "ACTION vN" or "ACTION reason".
func (g gateway) verdict(name string, q *wire.Question, probabilities ...float64) string {
	r := g.project().Gate.Decide(gate.Call{
		Name: name, Question: q, Model: "zev-1", DecisionID: uuid.New(), Answer: wire.Answer{Probabilities: probabilities},
	})
	if r.Source == gate.SourcePolicy {
		return fmt.Sprintf("%s v%d", r.Action, r.PolicyVersion)
	}
	return fmt.Sprintf("%s %s", r.Action, r.Reason)
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func together(n int, do func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { do(i) })
	}
	wg.Wait()
}
