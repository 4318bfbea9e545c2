package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
)

// withCandidate gives the team question a candidate on another upstream, whose
// own harness is returned only for what its model received.
func (h *harness) withCandidate(model http.HandlerFunc, s proxy.Shadow) *harness {
	other := newHarness(h.T, model)
	other.upstream.Name, other.upstream.Key = "other", "other's own"
	h.others = []upstream.Config{other.upstream}
	h.project.Shadows = map[string]proxy.Shadow{team(h).FamilyID(): s}
	return other
}

func (h *harness) await(line string) {
	h.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if strings.Contains(h.send("GET /metrics", "", "Accept", "text/plain").body, "\ntrimset_"+line+"\n") {
			return
		}
	}
	h.counted(line)
	h.FailNow()
}

func TestAShadowCallIsPairedWithItsPrimary(t *testing.T) {
	h := newHarness(t, answering(`{"model":"m","answers":{"ok":{"noul":1},`+teamAnswer+`}}`))
	h.project = testProject(t, gate.Certified, 0, byTenant)
	h.project.TagAllowlist = map[string]bool{"a": true}
	other := h.withCandidate(answering(strings.Replace(teamSays(0, 0, 1), `"m"`, `"next-1"`, 1)), proxy.Shadow{Model: "next", Upstream: "other", Share: 1, DailyCap: 1})
	const questions = `"questions":{"ok":{"type":"noul"},` + teamQuestion + `}`
	request := string(fasthttp.AppendGzipBytes(nil, []byte(`{"model":"m","state":null,`+questions+`}`)))
	h.start().ask(request, "Content-Encoding", "gzip", "X-Trimset-External-Ref", "rf", "X-Trimset-Tags", "a=b,tenant=caf%C3%A9")
	h.await(`shadow_calls_total{fate="recorded"} 1`)

	equal(t, "request", other.lastReceived().body, `{"model":"next","state":null,`+questions+`}`)
	primary, shadow := h.records(2)[0], h.records(2)[1]
	equal(t, "call", fmt.Sprint(shadow.ModelRequested, shadow.ModelServed, shadow.ExternalRef, shadow.Tags, len(shadow.Decisions)), "nextnext-1rf[{a b}] 1")
	d := shadow.Decisions[0]
	equal(t, "decision", fmt.Sprint(d.ShadowOf, d.Probabilities, d.Verdict, d.ActionTaken), fmt.Sprint(primary.Decisions[1].ID, []float64{0, 0, 1}, "SELECT:tech"))
	equal(t, "guarantees", primary.Decisions[1].GuaranteeStatus+" "+d.GuaranteeStatus, "certified none")

	h.ask(request, "Content-Encoding", "gzip")
	h.stop()
	received, _ := other.seen()
	equal(t, "calls to the candidate with a cap of 1", len(received), 1)
}

func TestCredentialsReachOnlyTheirOwnUpstream(t *testing.T) {
	for _, server := range []bool{false, true} {
		for name, want := range map[string]string{"other": "Bearer other's own", "default": map[bool]string{false: "Bearer caller's", true: "Bearer default's own"}[server]} {
			h := newHarness(t, answering(teamReply))
			h.upstream.Key, h.project.ServerCredentials = "default's own", server
			candidate := h.withCandidate(answering(teamReply), proxy.Shadow{Model: "next", Upstream: name, Share: 1})
			h.start().send("POST /?token=caller's", teamRequest, "X-Trimset-Key", proxyKey, "Authorization", "Bearer caller's", "X-Api-Key", "caller's", "Cookie", "a=caller's")
			h.await(`shadow_calls_total{fate="recorded"} 1`)
			if name == "default" {
				candidate = h
			}
			got := candidate.lastReceived()
			equal(t, "authorization", strings.Join(got.header["Authorization"], "|"), want)
			if all := fmt.Sprint(got); strings.Contains(all, proxyKey) || name == "other" && (strings.Contains(all, "caller") || strings.Contains(all, "default's")) {
				t.Errorf("%s received %s", name, all)
			}
		}
	}
}

func TestACandidateThatHangsOrFailsChangesNoReply(t *testing.T) {
	release := make(chan struct{})
	h := newHarness(t, answering(teamReply))
	h.withCandidate(func(w http.ResponseWriter, _ *http.Request) {
		<-release
		w.WriteHeader(http.StatusInternalServerError)
	}, proxy.Shadow{Model: "next", Upstream: "other", Share: 1})
	h.start()
	const calls = 400 // more than can wait
	for range calls {
		got := h.ask(teamRequest)
		equal(t, "reply", got.body+verdictOf(got), teamReply+"SELECT:billing policy;v=7")
	}
	close(release)
	if text := h.send("GET /metrics", "").body; !strings.Contains(text, `"shadow_calls":{"dropped":`) {
		t.Errorf("nothing was dropped: %s", text)
	}
	h.stop()
	h.records(calls)
}

func TestTheShareOfCallsThatIsShadowed(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	other := h.withCandidate(answering(teamReply), proxy.Shadow{Model: "next", Upstream: "other", Share: 0.25})
	h.start()
	for range 400 {
		h.ask(teamRequest)
	}
	h.stop()
	if received, _ := other.seen(); len(received) < 45 || len(received) > 155 { // six standard deviations
		t.Errorf("%d of 400 calls were shadowed, want about 100", len(received))
	}
}

func TestFailedCallsAreCounted(t *testing.T) {
	statuses := make(chan int, 1)
	h := newHarness(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(<-statuses) }).start()
	for _, status := range []int{200, 400, 429, 500} {
		statuses <- status
		h.send("POST /", teamRequest, "X-Trimset-Key", proxyKey)
	}
	h.model.Close()
	h.send("POST /", teamRequest, "X-Trimset-Key", proxyKey)
	h.stop()
	var sum row.Count
	for _, c := range h.counts {
		sum = row.Count{Project: c.Project, Upstream: c.Upstream, Calls: sum.Calls + c.Calls, Failed: sum.Failed + c.Failed}
	}
	equal(t, "counts", sum, row.Count{Project: h.project.ID, Upstream: "default", Calls: 5, Failed: 3})
}
