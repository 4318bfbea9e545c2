package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
)

const (
	unsureAnswer = `"team":{"probabilities":{"billing":0.5,"a b/é":0.25,"tech":0.25}}`
	largeAnswer  = `"team":{"probabilities":{"billing":0,"a b/é":0.25,"tech":0.75}}`
	unsureReply  = `{"model":"m","answers":{` + unsureAnswer + `}}`
	largeReply   = `{"model":"large 1","answers":{` + largeAnswer + `}}`
)

// withSecond gives the team question a second model on another upstream, whose
// own harness is returned only for what its model received.
func (h *harness) withSecond(model http.HandlerFunc) *harness {
	other := newHarness(h.T, model)
	other.upstream.Name, other.upstream.Key = "other", "other's own"
	h.others = []upstream.Config{other.upstream}
	h.project.Cascades = map[string]proxy.Cascade{team(h).ID(): {Model: "large", Upstream: "other"}}
	return other
}

// jointly lets the model "large 1" select from 0.7 up.
func jointly(p *gate.Policy) {
	rule := p.Rules[0]
	rule.Threshold = 0.7
	p.Target, p.Second = &gate.Target{Joint: true}, &gate.Second{ModelServed: "large 1", Rules: []gate.Rule{rule}}
}

// stages lists what was recorded of the team question, in order.
func stages(calls []row.Call) (list []string) {
	for _, c := range calls {
		for _, d := range c.Decisions {
			if d.QuestionName == "team" {
				list = append(list, fmt.Sprintf("%d %s shadow=%t %s %s", d.Stage, c.ModelServed, d.ShadowOf != [16]byte{}, d.Verdict, d.GuaranteeStatus))
			}
		}
	}
	return list
}

func TestOnlyTheUnsureQuestionsGoToTheSecondModel(t *testing.T) {
	h := newHarness(t, answering(`{"model":"m","answers":{"ok":{"noul":1},`+unsureAnswer+`},"usage":{"input_tokens":10,"output_tokens":2}}`))
	h.project = testProject(t, gate.Certified, 0, jointly)
	h.project.StoreRawState = true
	other := h.withSecond(answering(`{"model":"large 1","answers":{` + largeAnswer + `},"usage":{"prompt_tokens":7,"cost":0.5}}`))
	request := fasthttp.AppendGzipBytes(nil, []byte(`{"state":"s","model":"m","questions":{"ok":{"type":"noul"},`+teamQuestion+`}}`))
	got := h.start().ask(string(request), "Content-Encoding", "gzip", "Authorization", "Bearer caller's", "X-Trimset-External-Ref", "rf")

	sent := other.lastReceived()
	equal(t, "second request", sent.header.Get("Authorization")+sent.body, `Bearer other's own{"model":"large","state":"s","questions":{`+teamQuestion+`}}`)
	equal(t, "reply", got.body, `{"model":"m","answers":{"ok":{"noul":1},`+largeAnswer+`},"usage":{"input_tokens":17,"output_tokens":2,"cost":0.5}}`)
	equal(t, "verdicts", verdictOf(got), "ESCALATE,SELECT:tech default;reason=no_policy,policy;v=7")
	equal(t, "models", got.header.Get("X-Trimset-Model"), "m,large%201")

	records := h.records(3)
	second, shadow, rest := records[0], records[1], records[2]
	equal(t, "stages", strings.Join(stages(records), ", "), "2 large 1 shadow=false SELECT:tech certified, 1 m shadow=true ESCALATE certified")
	equal(t, "ids", got.header.Get("X-Trimset-Decision-Id"), fmt.Sprint(rest.Decisions[0].ID, ",", second.Decisions[0].ID))
	equal(t, "the shadow's primary", shadow.Decisions[0].ShadowOf, second.Decisions[0].ID)
	equal(t, "the other question's stage", rest.Decisions[0].Stage, 0)
	equal(t, "only the answers that the caller got are of its request", second.RequestID == rest.RequestID && shadow.RequestID != rest.RequestID, true)
	equal(t, "states and references", fmt.Sprintf("%s|%s|%s|%s%s", second.RawState, shadow.RawState, rest.RawState, second.ExternalRef, shadow.ExternalRef), `"s"|||rfrf`)
	equal(t, "tokens", fmt.Sprint(second.Decisions[0].InputTokens.Value, shadow.Decisions[0].InputTokens.Value, rest.Decisions[0].InputTokens.Value), "7 5 5")
	h.counted(`cascade_calls_total{fate="answered"} 1`)
}

func TestTheVerdictsOfACascade(t *testing.T) {
	const stands = "1 m shadow=false ESCALATE certified"
	never := make(chan struct{})
	for name, c := range map[string]struct {
		policy         func(*gate.Policy)
		first          string
		second         http.HandlerFunc
		verdict, model string
		records        string
	}{
		"a sure answer":     {jointly, teamReply, nil, "SELECT:billing policy;v=7", "m", "1 m shadow=false SELECT:billing certified"},
		"no policy for it":  {byNobody, unsureReply, nil, "BLOCK default;reason=model_mismatch", "m", "1 m shadow=false BLOCK "},
		"a failure":         {jointly, unsureReply, failing(500), "ESCALATE policy;v=7", "m", stands},
		"an unknown model":  {jointly, unsureReply, failing(404), "ESCALATE policy;v=7", "m", stands},
		"no reply":          {jointly, unsureReply, hangingUp, "ESCALATE policy;v=7", "m", stands},
		"a garbled reply":   {jointly, unsureReply, answering("<html>"), "ESCALATE policy;v=7", "m", stands},
		"no valid answer":   {jointly, unsureReply, answering(`{"answers":{"team":{}}}`), "ESCALATE policy;v=7", "m", stands},
		"a missed deadline": {jointly, unsureReply, once(never, nil), "ESCALATE policy;v=7", "m", stands},
		// The question's default action is BLOCK, which must not replace an escalation.
		"another second model": {
			jointly, unsureReply, answering(strings.Replace(largeReply, "large 1", "large 2", 1)), "ESCALATE default;reason=no_policy", "large%202",
			"2 large 2 shadow=false ESCALATE , 1 m shadow=true ESCALATE certified",
		},
		"a policy that was certified on all traffic": {
			func(*gate.Policy) {}, unsureReply, answering(teamReply), "SELECT:billing policy;v=7", "m",
			"2 m shadow=false SELECT:billing none, 1 m shadow=true ESCALATE certified",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHarness(t, answering(c.first))
			h.project = testProject(t, gate.Certified, 0, c.policy)
			other := h.withSecond(c.second)
			got := h.start().ask(teamRequest, "X-Trimset-Deadline-Ms", "2000")
			equal(t, "verdict", verdictOf(got), c.verdict)
			equal(t, "model", got.header.Get("X-Trimset-Model"), c.model)
			asked, _ := other.seen()
			_, records := h.seen()
			equal(t, "it was sent on", len(asked) == 1, c.second != nil)
			equal(t, "records", strings.Join(stages(records), ", "), c.records)
			equal(t, "the first reply stands", got.body == c.first, len(records) == 1)
		})
	}
}

func byNobody(p *gate.Policy) { p.ModelServed = "nobody" }

func TestAJointPolicyDecidesNothingOutsideItsCascade(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.project = testProject(t, gate.Certified, 0, jointly)
	got := h.start().ask(teamRequest)
	equal(t, "verdict and model", verdictOf(got)+got.header.Get("X-Trimset-Model"), "BLOCK default;reason=no_policy")
}

func TestVerdictsInTheBodyOfACascade(t *testing.T) {
	h := newHarness(t, answering(string(fasthttp.AppendGzipBytes(nil, []byte(unsureReply))), "Content-Encoding", "gzip"))
	h.project = testProject(t, gate.Certified, 0, jointly)
	h.withSecond(answering(largeReply))
	got := h.start().ask(teamRequest, "X-Trimset-Verdicts", "body")
	equal(t, "reply", got.header.Get("Content-Encoding")+got.body, strings.TrimSuffix(largeReply, "}")+`,"trimset":{"team":{"decision_id":"`+got.header.Get("X-Trimset-Decision-Id")+
		`","action":"SELECT:tech","label":"tech","source":"policy","reason":null,"policy_version":7,"guarantee_status":"certified","scalar":0.75,"model":"large 1"}}}`)
}

func TestAuditsAreAskedOfOtherModelsOffTheCallersTime(t *testing.T) {
	for name, want := range map[string]string{"cascade": "2 large 1 shadow=true SELECT:tech none", "candidate": "0 large 1 shadow=true ESCALATE none"} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			h := newHarness(t, answering(`{"model":"m","answers":{"ok":{"noul":1},`+teamAnswer+`}}`))
			h.project = testProject(t, gate.Certified, 0.5, jointly)
			other := h.withSecond(once(release, answering(largeReply)))
			if name == "candidate" {
				h.project = testProject(t, gate.Certified, 0.5)
				h.project.Shadows = map[string]proxy.Shadow{team(h).ID(): {Model: "large", Upstream: "other", Audits: true}}
			}
			h.start()
			var audits int
			const calls = 40
			for range calls {
				got := h.ask(`{"questions":{"ok":{"type":"noul"},` + teamQuestion + `}}`)
				audits += strings.Count(got.header.Get("X-Trimset-Source"), "audit")
			}
			close(release)
			h.await(fmt.Sprint(`shadow_calls_total{fate="recorded"} `, audits))
			records := h.records(calls + audits)
			audited := map[[16]byte]bool{}
			for _, r := range records[:calls] {
				audited[r.Decisions[1].ID] = r.Decisions[1].Audit
			}
			for _, r := range records[calls:] {
				equal(t, "shadow", fmt.Sprint(stages([]row.Call{r}), audited[r.Decisions[0].ShadowOf]), "["+want+"] true")
			}
			equal(t, "the other question is sent too", strings.Contains(other.lastReceived().body, `"ok"`), name == "candidate")
		})
	}
}
