package proxy_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fasthttp/router"
	"github.com/google/uuid"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

const (
	teamQuestion = `"team":{"instructions":"Which team?","options":["billing","a b/é","tech"]}`
	teamRequest  = `{"state":"charged twice","questions":{` + teamQuestion + `}}`
	teamAnswer   = `"team":{"probabilities":{"billing":0.9,"a b/é":0.075,"tech":0.025}}`
	teamReply    = `{"model":"m","answers":{` + teamAnswer + `}}`
)

var (
	proxyKey, ingestKey = apikey.New(apikey.Proxy), apikey.New(apikey.Ingest)
	reviewKey, adminKey = apikey.New(apikey.Review), apikey.New(apikey.Admin)
	unknownKey          = apikey.New(apikey.Proxy)
	uncheckableKey      = apikey.New(apikey.Proxy)

	unknownHash, uncheckableHash = sha256.Sum256([]byte(unknownKey)), sha256.Sum256([]byte(uncheckableKey))
)

var roomyLimits = proxy.Limits{Connections: 1000, BodyBytes: 64 << 20, ReadTimeout: time.Minute}

// A harness is a proxy between a real HTTP client and a real HTTP server.
// Change project, upstream or tls before start.
type harness struct {
	*testing.T
	project  proxy.Project
	upstream upstream.Config
	others   []upstream.Config
	tls      *tls.Config
	stop     func() // ends the background work and waits for it
	model    *httptest.Server
	client   *http.Client
	url      string
	logs     *observer.ObservedLogs

	limits proxy.Limits
	listen func(net.Listener) net.Listener // may wrap it
	mount  func(*router.Router)            // may add routes of the gateway's own
	server *proxy.Server

	mu       sync.Mutex
	received []message
	recorded []row.Call
	counts   []row.Count
	failed   []string // as RecordFailure writes them
}

// A message is a request or a reply with its body read.
type message struct {
	status       int
	target, host string
	header       http.Header
	body         string
}

func newHarness(t *testing.T, model http.HandlerFunc) *harness {
	t.Helper()
	h := &harness{
		T:        t,
		limits:   roomyLimits,
		project:  testProject(t, gate.NoGuarantee, 0),
		upstream: upstream.Config{Name: "default", Format: wire.SystemOne},
		client:   &http.Client{Transport: &http.Transport{DisableCompression: true}},
	}
	h.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	h.model = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h.mu.Lock()
		h.received = append(h.received, message{target: r.Method + " " + r.RequestURI, host: r.Host, header: r.Header, body: string(body)})
		h.mu.Unlock()
		model(w, r)
	}))
	t.Cleanup(h.model.Close)
	u, _ := url.Parse(h.model.URL)
	h.upstream.URLs = []*url.URL{u}
	return h
}

// answering is a model with a fixed reply. header holds names and values in turn.
func answering(body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		_, _ = io.WriteString(w, body)
	}
}

// testProject has a policy, version 7, that selects a team from 0.8 up for the model m.
func testProject(tb testing.TB, status gate.GuaranteeStatus, auditFraction float64, changes ...func(*gate.Policy)) proxy.Project {
	tb.Helper()
	q := team(tb)
	policy := &gate.Policy{
		Schema: gate.PolicySchema, PolicyID: uuid.New(), QuestionID: q.ID(), ModelServed: "m", Type: wire.Choice, Version: 7,
		CreatedAt: time.Now().UTC(), Calibration: gate.Calibration{Method: gate.Identity},
		Rules:          []gate.Rule{{ID: "select", Action: gate.Select, Scalar: gate.ScalarTop, Op: gate.AtLeast, Threshold: 0.8}},
		FallbackAction: gate.Escalate, AuditFraction: auditFraction, Guarantee: gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"},
	}
	for _, change := range changes {
		change(policy)
	}
	if policy.QuestionID == q.FamilyID() {
		q = q.Family()
	}
	bundle := gate.Bundle{
		Schema:    gate.BundleSchema,
		Questions: map[string]gate.BundleQuestion{"team": {QuestionID: q.ID(), Definition: q, DefaultAction: gate.Block}},
		Policies:  []gate.BundlePolicy{{Policy: policy, GuaranteeStatus: status}},
	}
	if policy.IsJoint() {
		bundle.Policies, bundle.Cascades = nil, bundle.Policies
	}
	sealed := errors.Join(policy.Seal(), bundle.Seal())
	text, marshalled := json.Marshal(bundle)
	g, err := gate.Load(text, nil)
	if err := errors.Join(sealed, marshalled, err); err != nil || len(g.Warnings()) > 0 {
		tb.Fatal(err, g.Warnings())
	}
	return proxy.Project{ID: uuid.New(), Gate: g, Hasher: wire.NewStateHasher([]byte("k")), Upstream: "default", Timeout: time.Minute, MaxBody: 8 << 20}
}

// byTenant leaves a policy's rules to the tenant "café", and escalates for the rest.
func byTenant(p *gate.Policy) {
	p.Rules, p.Segments = nil, &gate.Segments{Tag: "tenant", Values: []gate.Segment{{Value: "café", Rules: p.Rules}}}
}

func team(tb testing.TB) *wire.Question {
	tb.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte("{"+teamQuestion+"}"))
	if err != nil {
		tb.Fatal(err)
	}
	return asked[0].Question
}

func (h *harness) Project(hash [sha256.Size]byte) (*proxy.Project, uuid.UUID, error) {
	if hash == unknownHash {
		return nil, uuid.Nil, proxy.ErrUnknownKey
	}
	if hash == uncheckableHash {
		return nil, uuid.Nil, errors.New("the database is down")
	}
	return &h.project, uuid.UUID(hash[:16]), nil
}

// Record copies c, whose strings are borrowed.
func (h *harness) Record(c *row.Call) {
	kept := *c
	kept.ModelRequested, kept.ModelServed = strings.Clone(c.ModelRequested), strings.Clone(c.ModelServed)
	kept.ExternalRef, kept.RawState = strings.Clone(c.ExternalRef), slices.Clone(c.RawState)
	kept.Session, kept.TraceID, kept.SpanID = strings.Clone(c.Session), strings.Clone(c.TraceID), strings.Clone(c.SpanID)
	kept.Tags, kept.Decisions = nil, slices.Clone(c.Decisions)
	for _, tag := range c.Tags {
		kept.Tags = append(kept.Tags, row.Tag{Key: strings.Clone(tag.Key), Value: strings.Clone(tag.Value)})
	}
	for i, d := range c.Decisions {
		kept.Decisions[i].Probabilities = slices.Clone(d.Probabilities)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recorded = append(h.recorded, kept)
}

func (h *harness) RecordFailure(c *row.Call, f *row.Failure) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failed = append(h.failed, fmt.Sprintf("%s %s %v %d %s %q", f.Upstream, c.ModelRequested, f.QuestionNames, f.Status, f.Reason, c.Session))
}

func (h *harness) failures() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(h.failed, "\n")
}

func (h *harness) RecordCount(c *row.Count) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts = append(h.counts, *c)
}

func (h *harness) start() *harness {
	core, logs := observer.New(zap.DebugLevel)
	p, err := proxy.New(proxy.Config{
		Upstreams: append(h.others, h.upstream), Directory: h, Recorder: h, Log: zap.New(core),
		Status: func() proxy.Status {
			fleet := &proxy.Fleet{OpenAlerts: map[string]int{"critical": 1, "info": 0}, LastCheck: time.Now().Add(-time.Hour), LastJob: time.Now().Add(time.Hour)}
			return proxy.Status{Ready: true, Spool: proxy.SpoolStatus{Dropped: 3}, Version: "v1.2.3", Suspended: 2, Fleet: fleet}
		},
	})
	ln, listenErr := proxy.Listen("127.0.0.1:0", h.tls)
	if err := errors.Join(err, listenErr); err != nil {
		h.Fatal(err)
	}
	if h.listen != nil {
		ln.Listener = h.listen(ln.Listener)
	}
	status := func(code int) fasthttp.RequestHandler {
		return func(ctx *fasthttp.RequestCtx) { ctx.Error("not the proxy's", code) }
	}
	r := proxy.NewRouter(status(404), status(405))
	p.MountStatus(r)
	if h.mount != nil {
		h.mount(r)
	}
	h.server = p.NewServer(proxy.ServerConfig{Relays: true, Routes: r, Limits: h.limits, TooLarge: status(413), Overloaded: status(503)})
	var serving sync.WaitGroup
	serving.Go(func() { h.server.Serve(ln) })
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { p.Run(ctx) })
	h.stop = func() { cancel(); running.Wait() }
	h.Cleanup(func() {
		h.stop()
		h.client.CloseIdleConnections()
		_ = ln.Close()
		_ = h.server.Shutdown(context.Background())
		serving.Wait()
		p.Close()
	})
	h.url, h.logs = "http://"+ln.Addr().String(), logs
	return h
}

// send makes a call, such as "POST /", with no header but those given.
func (h *harness) send(target, body string, header ...string) message {
	h.Helper()
	method, path, _ := strings.Cut(target, " ")
	req, err := http.NewRequest(method, h.url+path, strings.NewReader(body))
	if err != nil {
		h.Fatal(err)
	}
	req.Header["User-Agent"] = nil
	for pair := range slices.Chunk(header, 2) {
		req.Header[pair[0]] = append(req.Header[pair[0]], pair[1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	if req.Header.Get("Transfer-Encoding") != "" {
		req.ContentLength = -1
	}
	resp, err := h.client.Do(req)
	if err != nil {
		h.Fatal(err)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil {
		h.Fatal(err)
	}
	return message{status: resp.StatusCode, header: resp.Header, body: string(reply)}
}

// ask makes a call with the proxy key, which must succeed.
func (h *harness) ask(body string, header ...string) message {
	h.Helper()
	reply := h.send("POST /v1/systemone", body, append(header, "X-Trimset-Key", proxyKey)...)
	if reply.status != http.StatusOK {
		h.Fatalf("got %d %s", reply.status, reply.body)
	}
	return reply
}

func (h *harness) seen() ([]message, []row.Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.received), slices.Clone(h.recorded)
}

func (h *harness) lastReceived() message {
	h.Helper()
	received, _ := h.seen()
	if len(received) == 0 {
		h.Fatal("the model received nothing")
	}
	return received[len(received)-1]
}

func (h *harness) records(want int) []row.Call {
	h.Helper()
	_, recorded := h.seen()
	if len(recorded) != want {
		h.Fatalf("%d calls were recorded, want %d", len(recorded), want)
	}
	return recorded
}

// counted fails unless /metrics has the line, less its "trimset_".
func (h *harness) counted(line string) {
	h.Helper()
	if text := h.send("GET /metrics", "", "Accept", "text/plain").body; !strings.Contains(text, "\ntrimset_"+line+"\n") {
		h.Errorf("the metrics lack %s:\n%s", line, text)
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s = %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
