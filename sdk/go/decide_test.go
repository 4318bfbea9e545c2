package trimset_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"trimset.dev/trimset/gate"
	trimset "trimset.dev/trimset/sdk/go"
)

func TestAFailedCallOrAnUnusableAnswerGetsTheDefault(t *testing.T) {
	s, x := newStandIn(t, bundles["main"]), asking("", "null", 7)
	client := s.client(trimset.Options{})
	for _, c := range []struct {
		response []byte
		reason   gate.Reason
	}{{nil, "upstream_failed"}, {[]byte("<html>"), "invalid_probabilities"}, {x.Response, "invalid_probabilities"}} {
		x.Response = c.response
		if got, want := must(client.Decide(x))["fraud"], (gate.Result{Action: gate.Block, Source: gate.SourceDefault, Reason: c.reason}); got != want {
			t.Errorf("%s got %+v", c.response, got)
		}
	}
	if sent := s.deliveredLess(2, client, "records"); sent != nil {
		t.Errorf("it sent %v", sent)
	}
}

func TestAVerdictForAnotherCallLosesItsGuarantee(t *testing.T) {
	s, newer := newStandIn(t, bundles["main"]), asking("", "null", 0.01)
	client := s.client(trimset.Options{})
	newer.Response = bytes.Replace(newer.Response, []byte("plain"), []byte("newer"), 1)
	for i, x := range []trimset.Exchange{asking("", "null", 0.01), asking("Is it honest?", "null", 0.01), newer, asking("", "null", 0.99)} {
		x.Gates = map[string]gate.Result{"fraud": client.Gate(honest)}
		must(client.LogExchange(x))
		want := map[string]any{"verdict": "ACCEPT", "policy_version": nil, "guarantee_status": "none"}
		if i == 0 {
			want["policy_version"], want["guarantee_status"] = 1, x.Gates["fraud"].GuaranteeStatus
		}
		expect(t, s.delivered(client, "records")[i], want)
	}
}

func TestASessionAndATrace(t *testing.T) {
	const trace, span = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{})
	for i, c := range []struct {
		x                    trimset.Exchange
		session, trace, span any
	}{
		{trimset.Exchange{Session: "run-1", Traceparent: "00-" + trace + "-" + span + "-01"}, "run-1", trace, span},
		{trimset.Exchange{TraceID: strings.ToUpper(trace), SpanID: span}, nil, trace, span},
		{trimset.Exchange{Session: strings.Repeat("s", 257), TraceID: strings.Repeat("0", 32), SpanID: "xyz"}, nil, nil, nil},
		{trimset.Exchange{Traceparent: "ff-" + trace + "-" + span + "-01"}, nil, nil, nil},
	} {
		c.x.Request, c.x.Response = exchange.Request, exchange.Response
		must(client.Decide(c.x))
		expect(t, s.delivered(client, "records")[i], map[string]any{"session": c.session, "trace_id": c.trace, "span_id": c.span})
	}
}

func TestOnlyAStateThatAReviewerWillSeeIsSent(t *testing.T) {
	listed := must(json.Marshal(gate.RawStates{
		gate.OtherQuestions: {Audits: true},
		must(gate.Load(bundles["main"], nil)).Question("fraud").ID(): {Audits: true, Escalations: true},
	}))
	s := newStandIn(t, fmt.Appendf(nil, `{"raw_states":%s,%s`, listed, bundles["main"][1:]))
	client := s.client(trimset.Options{})
	for i, x := range []trimset.Exchange{
		asking("", `{"id":7}`, 0.5),
		asking("", `"accepted"`, 0.01),
		asking("", strconv.Quote(strings.Repeat("x", 1<<20)), 0.5),
		asking("", strings.Repeat("[", 255)+strings.Repeat("]", 255), 0.5),
		asking("Is it honest?", `"unlisted"`, 0.5),
		asking("", `"data:image/png;base64,`+strings.Repeat("A", 1<<20)+`"`, 0.5),
	} {
		must(client.Decide(x))
		want := map[string]any{"raw_state": map[int]any{0: map[string]int{"id": 7}, 5: "data:image/png;base64,…"}[i]}
		expect(t, s.delivered(client, "records")[i], want)
	}
}
