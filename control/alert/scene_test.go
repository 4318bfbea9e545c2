package alert

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

func TestMain(m *testing.M) { chtest.MainReusing(m) }

// A scene is a project with two channels, ops and spare, and a clock that can be moved.
type scene struct {
	*Service
	t          *testing.T
	actor      change.Actor
	ahead      *atomic.Int64
	ops, spare *receiver
}

func newScene(t *testing.T, d *db.DB) *scene {
	t.Helper()
	s := &scene{t: t, actor: change.Actor{Project: uuid.New(), ProjectName: "acme"}, ahead: new(atomic.Int64), ops: newReceiver(t), spare: newReceiver(t)}
	var environ []string
	for name, r := range map[string]*receiver{"OPS": s.ops, "SPARE": s.spare} {
		for _, setting := range []string{"KIND=webhook", "URL=" + r.url, "SECRET=c2l4dGVlbiBvciBtb3JlIGJ5dGVz"} {
			environ = append(environ, "TRIMSET_ALERT_"+name+"_"+setting)
		}
	}
	channels, err := channel.FromEnv(environ)
	s.must(err)
	s.Service = &Service{
		DB: d, Channels: channels, Log: zap.NewNop(), Poll: 20 * time.Millisecond,
		Changed: func(context.Context, change.Change) error { return nil },
		clock:   func() time.Time { return change.Now().Add(time.Duration(s.ahead.Load())) },
	}
	return s
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) pass(d time.Duration) { s.ahead.Add(int64(d)) }

// start runs work until the returned function is called, or the test ends.
func (s *scene) start(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { work(ctx) })
	stop = func() { cancel(); wg.Wait() }
	s.t.Cleanup(stop)
	return stop
}

func (s *scene) rule(kind Kind, channels ...string) Rule {
	s.t.Helper()
	r, err := s.CreateRule(s.t.Context(), s.actor, RuleRequest{Kind: kind, Channels: channels})
	s.must(err)
	return r
}

func (s *scene) topic(kind Kind) Topic { return Topic{Project: s.actor.Project, Kind: kind} }

func (s *scene) raise(kind Kind, summary string) {
	s.t.Helper()
	s.must(s.Raise(s.t.Context(), Event{Topic: s.topic(kind), Summary: summary}))
}

func (s *scene) end(kind Kind) {
	s.t.Helper()
	s.must(s.Resolve(s.t.Context(), s.topic(kind)))
}

func (s *scene) alerts() []Alert {
	s.t.Helper()
	list, err := s.List(s.t.Context(), s.actor.Project, "", page.Request{Limit: 100})
	s.must(err)
	return list.Items
}

func (s *scene) acknowledgeNewest() {
	s.t.Helper()
	_, err := s.Acknowledge(s.t.Context(), s.actor, s.alerts()[0].ID)
	s.must(err)
}

// statuses lists those of the alerts, newest first.
func (s *scene) statuses() string {
	var statuses []string
	for _, a := range s.alerts() {
		statuses = append(statuses, string(a.Status))
	}
	return strings.Join(statuses, " ")
}

// expect sends all that is due to ops, and checks what has arrived since it was last called.
func (s *scene) expect(when string, want ...string) {
	s.t.Helper()
	threads, err := s.threads(s.t.Context(), s.actor.Project)
	s.must(err)
	for _, t := range threads {
		for (&courier{s.Service, s.Channels[0]}).deliver(s.t.Context(), t.key) == nil {
			continue
		}
	}
	got := s.ops.heard()
	equal(s.t, when, fmt.Sprintf("%q", got[s.ops.checked:]), fmt.Sprintf("%q", want))
	s.ops.checked = len(got)
}

// A receiver is a webhook's server.
type receiver struct {
	url        string
	down, hung atomic.Bool
	refusal    atomic.Int32 // a status to answer with, and a Retry-After of 10 minutes
	checked    int

	mu       sync.Mutex
	tries    []string // the id of each
	accepted []string // as "opened SUMMARY" or "resolved SUMMARY"
}

func newReceiver(t *testing.T) *receiver {
	t.Helper()
	r := new(receiver)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var p payload
	err := json.NewDecoder(request.Body).Decode(&p)
	r.mu.Lock()
	r.tries = append(r.tries, request.Header.Get("webhook-id"))
	if status := r.refusal.Load(); status != 0 {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(int(status))
	} else if err != nil || r.down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		r.accepted = append(r.accepted, strings.TrimPrefix(p.Type, "alert.")+" "+p.Data.Summary)
	}
	r.mu.Unlock()
	if r.hung.Load() {
		<-request.Context().Done()
	}
}

func (r *receiver) heard() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.accepted)
}

func (r *receiver) tried() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.tries)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
