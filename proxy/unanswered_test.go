package proxy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

const deadlineHeader = "X-Trimset-Deadline-Ms"

// try makes a call with the proxy key, which may fail.
func (h *harness) try(body string, header ...string) message {
	h.Helper()
	return h.send("POST /v1/systemone", body, append(header, "X-Trimset-Key", proxyKey)...)
}

// outcome is a reply's status, actions and sources.
func (m message) outcome() string {
	return strings.TrimSpace(fmt.Sprint(m.status, " ", m.header.Get("X-Trimset-Action"), " ", m.header.Get("X-Trimset-Source")))
}

func failing(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"error":"no"}`)
	}
}

func hangingUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// hanging is a model that never answers. It tells of each call that comes, and of each that is given up.
func hanging() (model http.HandlerFunc, came, givenUp chan struct{}) {
	came, givenUp = make(chan struct{}, 8), make(chan struct{}, 8)
	return func(_ http.ResponseWriter, r *http.Request) {
		came <- struct{}{}
		<-r.Context().Done()
		givenUp <- struct{}{}
	}, came, givenUp
}

func (h *harness) expect(what string, event <-chan struct{}) {
	h.Helper()
	select {
	case <-event:
	case <-time.After(30 * time.Second):
		h.Fatal("waited in vain until", what)
	}
}

func TestADeadlineEndsTheCallWithAVerdict(t *testing.T) {
	model, _, givenUp := hanging()
	h := newHarness(t, model).start()
	request := `{"model":"m","state":"s","questions":{` + teamQuestion + `,"spam":{"type":"noul","instructions":"Spam?"}}}`
	got := h.try(request, deadlineHeader, "200", "X-Trimset-Session", "run")
	equal(t, "reply", got.outcome(), "504 BLOCK,ESCALATE default;reason=deadline,default;reason=deadline")
	equal(t, "ids", got.header.Get("X-Trimset-Decision-Id"), ",")
	h.expect("the model's call is given up", givenUp)
	equal(t, "failed calls", h.failures(), `default m [team spam] 504 deadline "run"`)
	h.counted(`errors_total{code="deadline"} 1`)
	h.records(0)
}

func TestValuesOfTheDeadline(t *testing.T) {
	h := newHarness(t, answering(teamReply)).start()
	for _, value := range []string{"0", "-5"} {
		equal(t, value, h.try(teamRequest, deadlineHeader, value).outcome(), "504 BLOCK default;reason=deadline")
	}
	received, _ := h.seen()
	equal(t, "calls that reached the model", len(received), 0)
	h.ask(teamRequest) // on the same connection
	for _, value := range []string{"60000", "30000.5", "1e300", "soon", "NaN"} {
		h.ask(teamRequest, deadlineHeader, value)
	}
	h.counted(`malformed_headers_total{kind="deadline"} 2`)
}

func TestADeadlineDoesNotExtendTheTimeout(t *testing.T) {
	model, _, _ := hanging()
	h := newHarness(t, model)
	h.project.Timeout = 20 * time.Millisecond
	equal(t, "reply", h.start().try(teamRequest, deadlineHeader, "600000").outcome(), "504 BLOCK default;reason=upstream_failed")
	h.counted(`errors_total{code="upstream_timeout"} 1`)
}

func TestFailuresThatGetAVerdict(t *testing.T) {
	const verdict = " BLOCK default;reason=upstream_failed"
	for _, c := range []struct {
		model         http.HandlerFunc
		request, want string
		row           string
	}{
		{failing(429), teamRequest, "429" + verdict, `default default [team] 429 upstream_failed ""`},
		{failing(500), teamRequest, "500" + verdict, `default default [team] 500 upstream_failed ""`},
		{hangingUp, teamRequest, "502" + verdict, `default default [team] 502 upstream_failed ""`},
		{failing(500), "not JSON", "500", `default default [] 500 upstream_failed ""`},
		{failing(400), teamRequest, "400", ""},
		{failing(401), teamRequest, "401", ""},
	} {
		h := newHarness(t, c.model).start()
		got := h.try(c.request)
		equal(t, "reply", got.outcome(), c.want)
		equal(t, "the row of "+c.want, h.failures(), c.row)
		if got.status != 502 {
			equal(t, "what the model said", got.header.Get("Retry-After")+got.body, `7{"error":"no"}`)
		}
		h.records(0)
	}
}

func TestAFailuresVerdictsGoInItsBodyIfAskedFor(t *testing.T) {
	for _, model := range []http.HandlerFunc{failing(503), hangingUp} {
		got := newHarness(t, model).start().try(teamRequest, "X-Trimset-Verdicts", "body")
		var body struct {
			Error   string
			Trimset map[string]struct{ Action, Reason string }
		}
		equal(t, "parsing "+got.body, json.Unmarshal([]byte(got.body), &body), nil)
		equal(t, strconv.Itoa(got.status), fmt.Sprint(body.Error != "", body.Trimset), "true map[team:{BLOCK upstream_failed}]")
	}
}

func TestAReplyWithNoValidAnswerIsAFailedCall(t *testing.T) {
	for _, reply := range []string{"<html>", "", `{"answers":{}}`} {
		h := newHarness(t, answering(reply)).start()
		equal(t, "what the model said", h.try(teamRequest).body, reply)
		equal(t, "the row of "+reply, h.failures(), `default default [team] 200 upstream_failed ""`)
		h.records(0)
	}
}
