package proxy_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/upstream"
)

const (
	spareReply = `{"model":"spare","answers":{` + teamAnswer + `}}`
	// Only the model m has a policy.
	byPolicy, bySpare = "200 SELECT:billing policy;v=7", "200 BLOCK default;reason=model_mismatch"
)

// withFallback gives the project a fallback on another upstream, whose own
// harness is returned only for what its model received.
func (h *harness) withFallback(model http.HandlerFunc, after time.Duration) *harness {
	spare := newHarness(h.T, model)
	spare.upstream.Name, spare.upstream.Key = "spare", "spare's own"
	h.others = []upstream.Config{spare.upstream}
	h.project.Fallback = proxy.Fallback{Upstream: "spare", After: after}
	return spare
}

// once is a model that waits for an event before it acts.
func once(event <-chan struct{}, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-event:
			then(w, r)
		case <-r.Context().Done():
		}
	}
}

func TestAFallbackTakesFailedCalls(t *testing.T) {
	const failed = " BLOCK default;reason=upstream_failed"
	for name, c := range map[string]struct {
		first, spare http.HandlerFunc
		want         string
		asked        int
	}{
		"an answer":             {answering(teamReply), answering(spareReply), byPolicy, 0},
		"a bad request":         {failing(400), answering(spareReply), "400", 0},
		"429":                   {failing(429), answering(spareReply), bySpare, 1},
		"no reply":              {hangingUp, answering(spareReply), bySpare, 1},
		"a model with a policy": {failing(500), answering(teamReply), byPolicy, 1},
		"a garbled 200":         {answering("<html>"), answering(spareReply), bySpare, 1},
		"no valid answer":       {answering(`{"answers":{}}`), answering(spareReply), bySpare, 1},
		"both fail":             {failing(429), failing(500), "429" + failed, 1},
		"it refuses":            {hangingUp, failing(401), "502" + failed, 1},
		"it is garbled":         {failing(503), answering("<html>"), "503" + failed, 1},
	} {
		for _, after := range []time.Duration{0, time.Hour} {
			t.Run(fmt.Sprint(name, " ", after), func(t *testing.T) {
				h := newHarness(t, c.first)
				spare := h.withFallback(c.spare, after)
				got := h.start().try(teamRequest)
				asked, _ := spare.seen()
				equal(t, "reply", got.outcome(), c.want)
				equal(t, "calls to the fallback", len(asked), c.asked)
				equal(t, "it is a failed call", h.failures() != "", strings.HasSuffix(c.want, failed))
				equal(t, "it has the failure's header", got.header.Get("Retry-After") != "", got.status != 200 && got.status != 502)
				if c.want == bySpare {
					equal(t, "body and model", got.body+h.records(1)[0].ModelServed, spareReply+"spare")
				}
			})
		}
	}
}

func TestCredentialsGoOnlyWhereTheyWereMeant(t *testing.T) {
	h := newHarness(t, failing(503))
	spare := h.withFallback(answering(spareReply), 0)
	h.start().send("POST /v1/systemone?key=vendor", teamRequest,
		"X-Trimset-Key", proxyKey, "Authorization", "Bearer vendor", "X-Api-Key", "vendor", "Cookie", "a=vendor", "traceparent", traceparent)
	equal(t, "the first's", h.lastReceived().header.Get("Authorization"), "Bearer vendor")
	got := spare.lastReceived()
	equal(t, "the fallback's", got.target+" "+got.body+fmt.Sprint(got.header),
		fmt.Sprintf("POST /v1/systemone %smap[Authorization:[Bearer spare's own] Content-Length:[%d] Traceparent:[%s]]", teamRequest, len(teamRequest), traceparent))
}

func TestAFallbackToAnotherModelOfTheSameUpstream(t *testing.T) {
	var h *harness
	h = newHarness(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(h.lastReceived().body, `{"model":"small",`) {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		answering(`{"answers":{`+teamAnswer+`}}`)(w, r)
	})
	h.project.Fallback = proxy.Fallback{Upstream: "default", Model: "small"}
	// The reply names no model, and must not pass for one of the model that was asked first.
	equal(t, "reply", h.start().try(`{"model":"m",`+teamRequest[1:], "Authorization", "Bearer vendor").outcome(), bySpare)
	equal(t, "credentials", h.lastReceived().header.Get("Authorization"), "Bearer vendor")
	equal(t, "the model that served", h.records(1)[0].ModelServed, "small")
}

func TestTheFirstGoodReplyWins(t *testing.T) {
	t.Run("the fallback's", func(t *testing.T) {
		slow, came, givenUp := hanging()
		h := newHarness(t, slow)
		h.withFallback(once(came, answering(spareReply)), time.Millisecond)
		equal(t, "reply", h.start().try(teamRequest).outcome(), bySpare)
		h.expect("the first call is given up", givenUp)
		h.counted(`fallback_calls_total{fate="answered"} 1`)
	})
	t.Run("the first's", func(t *testing.T) {
		slow, came, givenUp := hanging()
		h := newHarness(t, once(came, answering(teamReply)))
		h.withFallback(slow, time.Millisecond)
		equal(t, "reply", h.start().try(teamRequest).outcome(), byPolicy)
		h.expect("the fallback's call is given up", givenUp)
		h.counted(`fallback_calls_total{fate="given_up"} 1`)
	})
	for name, bad := range map[string]http.HandlerFunc{"an error": failing(500), "a garbled reply": answering("{}x"), "no valid answer": answering(`{"answers":{}}`)} {
		t.Run("after "+name+" from the fallback", func(t *testing.T) {
			done := make(chan struct{})
			h := newHarness(t, once(done, answering(teamReply)))
			h.withFallback(func(w http.ResponseWriter, r *http.Request) {
				bad(w, r)
				time.AfterFunc(30*time.Millisecond, func() { close(done) })
			}, time.Millisecond)
			equal(t, "reply", h.start().try(teamRequest).outcome(), byPolicy)
		})
	}
}

func TestRepliesThatRaceGiveOneRecord(t *testing.T) {
	const callers, calls = 4, 50
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	dawdling := func(then http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			pause := time.Duration(random.IntN(3000)) * time.Microsecond
			mu.Unlock()
			time.Sleep(pause)
			then(w, r)
		}
	}
	h := newHarness(t, dawdling(answering(teamReply)))
	h.withFallback(dawdling(answering(spareReply)), 200*time.Microsecond)
	h.start()
	var replies sync.Map
	var calling sync.WaitGroup
	for range callers {
		calling.Go(func() {
			for range calls {
				got := h.try(teamRequest)
				replies.Store(got.header.Get("X-Trimset-Decision-Id"), got.outcome()+got.body)
			}
		})
	}
	calling.Wait()
	want := map[string]string{"m": byPolicy + teamReply, "spare": bySpare + spareReply}
	for _, r := range h.records(callers * calls) {
		got, _ := replies.Load(r.Decisions[0].ID.String())
		equal[any](t, "the reply", got, want[r.ModelServed])
	}
}

func TestADeadlineBoundsTheFallbackToo(t *testing.T) {
	slow, _, _ := hanging()
	for after, first := range map[time.Duration]http.HandlerFunc{0: failing(503), time.Millisecond: slow} {
		spare, _, givenUp := hanging()
		h := newHarness(t, first)
		h.withFallback(spare, after)
		equal(t, "reply", h.start().try(teamRequest, deadlineHeader, "300").outcome(), "504 BLOCK default;reason=deadline")
		h.expect("the fallback's call is given up", givenUp)
		equal(t, "failed calls", h.failures(), `default default [team] 504 deadline ""`)
	}
}

func TestAFallbackIsGivenUpWithItsCaller(t *testing.T) {
	slow, _, _ := hanging()
	late := func(w http.ResponseWriter, r *http.Request) { time.Sleep(30 * time.Millisecond); failing(503)(w, r) }
	for name, c := range map[string]struct {
		first http.HandlerFunc
		after time.Duration
	}{"in turn": {failing(503), 0}, "side by side": {slow, time.Millisecond}, "left alone": {late, time.Millisecond}} {
		t.Run(name, func(t *testing.T) {
			spare, came, givenUp := hanging()
			h := newHarness(t, c.first)
			h.withFallback(spare, c.after)
			conn := h.start().hold(teamRequest)
			h.expect("the fallback is asked", came)
			conn.Close()
			h.expect("its call is given up", givenUp)
			h.await(`errors_total{code="caller_gone"} 1`)
			equal(t, "failed calls", h.failures(), "")
			h.records(0)
		})
	}
}

func TestShutdownWaitsForAFallback(t *testing.T) {
	slow, _, _ := hanging()
	came, release := make(chan struct{}), make(chan struct{})
	h := newHarness(t, slow)
	h.withFallback(func(w http.ResponseWriter, r *http.Request) {
		close(came)
		once(release, answering(spareReply))(w, r)
	}, time.Millisecond)
	conn := h.start().hold(teamRequest)
	h.expect("the fallback is asked", came)
	ended, end := context.WithCancel(t.Context())
	end()
	equal(t, "a shutdown that cannot wait", h.server.Shutdown(ended), context.Canceled)
	close(release)
	equal(t, "status", h.statusOf(bufio.NewReader(conn)), 200)
	equal(t, "the shutdown", h.server.Shutdown(t.Context()), nil)
	h.records(1)
}

func TestAFallbackGivesBackItsMemory(t *testing.T) {
	h := newHarness(t, failing(503))
	h.limits.BodyBytes = 24 << 20
	h.withFallback(answering(spareReply+strings.Repeat(" ", 2<<20)), time.Hour)
	h.project.Fallback.Model = "spare"
	h.start()
	for range 6 {
		h.ask(twoMiBRequest)
	}
}
