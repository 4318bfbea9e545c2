package trimset_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/gate"
	trimset "trimset.dev/trimset/sdk/go"
	"trimset.dev/trimset/wire"
)

func TestAnExchangeBecomesRecords(t *testing.T) {
	s, x := newStandIn(t, bundles["main"]), exchange
	client := s.client(trimset.Options{})
	v := client.Gate(trimset.Call{Question: "team", ModelServed: "plain", Probabilities: []float64{0.2, 0.7, 0.1}})
	x.Gates, x.ExternalRef, x.Latency = map[string]gate.Result{"team": v}, "rf-1", 1500*time.Microsecond
	x.Tags = map[string]string{"region": "eu", "not a key": "x"}
	if ids := must(client.LogExchange(x)); len(ids) != 1 || ids["team"] != v.DecisionID {
		t.Errorf("the ids are %v", ids)
	}
	expect(t, s.delivered(client, "records")[0], map[string]any{
		"decision_id": v.DecisionID, "ts": time.Unix(v.DecisionID.Time().UnixTime()).UTC(), "question_name": "team", "type": "choice",
		"probabilities": []float64{0.2, 0.7, 0.1}, "model_requested": "asked", "model_served": "plain", "format": "systemone",
		"verdict": "SELECT:billing", "action_taken": "SELECT:billing", "action_source": "policy", "scalar": v.Scalar, "cost_usd": nil,
		"external_ref": "rf-1", "latency_ms": 1.5, "tags": map[string]string{"region": "eu"}, "state_hash_alg": "hmac-sha256/1",
	})
	body := string(s.bodies[0])
	if strings.Contains(body, "private") || !strings.Contains(body, "Which team?") || strings.Count(body, `"state_hash"`) != 1 {
		t.Errorf("it sent %s", body)
	}
	if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "tags") {
		t.Errorf("the warnings are %q", s.warnings)
	}
}

func TestARecordHasTheTagThatChoseItsSegment(t *testing.T) {
	type tags = map[string]string
	numbered := func(n int, others tags) tags {
		for i := range n {
			others[fmt.Sprintf("k%02d", i)] = "v"
		}
		return others
	}
	s, x := newStandIn(t, bundles["main"]), exchange
	x.Response = []byte(strings.Replace(response, "plain", "segments", 1))
	client := s.client(trimset.Options{})
	for i, c := range []struct {
		gated, logged, want tags
		action              gate.Action
		warnings            int
	}{
		{tags{"tenant": "42", "user": "u"}, tags{"a": "b"}, tags{"a": "b", "tenant": "42"}, "SELECT:billing", 0},
		{tags{"tenant": "42"}, numbered(20, tags{}), numbered(19, tags{"tenant": "42"}), "SELECT:billing", 0},
		{tags{"tenant": "42"}, tags{"tenant": "other"}, tags{"tenant": "42"}, "SELECT:billing", 1},
		{nil, tags{"tenant": "42"}, tags{"tenant": "42"}, gate.Escalate, 2},
	} {
		call := trimset.Call{Question: "team", ModelServed: "segments", Probabilities: []float64{0.2, 0.7, 0.1}, Tags: c.gated}
		x.Gates, x.Tags = map[string]gate.Result{"team": client.Gate(call)}, c.logged
		must(client.LogExchange(x))
		expect(t, s.delivered(client, "records")[i], map[string]any{"verdict": c.action, "tags": c.want})
		if len(s.warnings) != c.warnings {
			t.Errorf("case %d: the warnings are %q", i, s.warnings)
		}
	}
}

func TestAVerdictUnderAnotherNameIsAWarning(t *testing.T) {
	s, x := newStandIn(t, bundles["main"]), exchange
	client := s.client(trimset.Options{})
	x.Gates = map[string]gate.Result{"taem": client.Gate(honest)}
	must(client.LogExchange(x))
	s.deliveredLess(1, client, "records")
	if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "taem") {
		t.Errorf("the warnings are %q", s.warnings)
	}
}

func TestUnnamedRefusedAndUnusableAnswers(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{DefaultModel: "local"})
	const question = `{"type":"predicate","instructions":"Is it?"}`
	ids := must(client.LogExchange(trimset.Exchange{
		Format:   wire.OpenAIDecisions,
		Request:  []byte(`{"input":"x","questions":[` + question + `,` + question + `,` + question + `]}`),
		Response: []byte(`{"answers":[{"probability":7},{"type":"refusal"},{"probability":0.25}],"usage":{"cost":1}}`),
	}))
	sent := s.deliveredLess(1, client, "records")
	if len(ids) != 2 || len(sent) != 2 {
		t.Fatalf("ids %v, records %v", ids, sent)
	}
	expect(t, sent[0], map[string]any{"decision_id": ids["1"], "refusal": true, "probabilities": nil, "cost_usd": 0.5, "model_served": "local"})
	expect(t, sent[1], map[string]any{"decision_id": ids["2"], "probabilities": []float64{0.25}, "request_id": sent[0]["request_id"]})

	if _, err := client.LogExchange(trimset.Exchange{Request: exchange.Request, Response: []byte("<html>")}); err == nil {
		t.Error("a page was logged")
	}
}

func TestAStateWaitsForItsKey(t *testing.T) {
	s := newStandIn(t, nil)
	client := s.client(trimset.Options{})
	must(client.LogExchange(exchange))
	s.with(func() { s.bundle = bundles["main"] })
	s.delivered(client, "records")
	must(client.LogExchange(exchange))
	if sent := s.delivered(client, "records"); sent[0]["state_hash"] == nil || sent[0]["state_hash"] != sent[1]["state_hash"] {
		t.Errorf("it sent %v", sent)
	}
}

func TestRecordsAndOutcomesAreCompleted(t *testing.T) {
	s := newStandIn(t, bundles["main"])
	client := s.client(trimset.Options{})
	q := must(gate.Load(bundles["main"], nil)).Question("fraud")
	id := must(client.Log(wire.Record{ModelServed: "m", Probabilities: []float64{0.5}}, q))
	expect(t, s.delivered(client, "records")[0], map[string]any{"schema": "record/1", "decision_id": id, "question_id": q.ID(), "type": "noul"})
	if _, err := client.Log(wire.Record{Probabilities: []float64{math.NaN()}}, q); err == nil {
		t.Error("NaN was queued, and would spoil its batch")
	}

	no := wire.BoolLabel(false)
	outcomeID := must(client.Outcome(wire.Outcome{DecisionID: &id, Label: no}))
	for _, bad := range []wire.Outcome{
		{Label: no},
		{DecisionID: &id},
		{ExternalRef: "r", Label: no},
		{DecisionID: &id, ExternalRef: "r", Question: "q", Label: no},
		{DecisionID: &id, Label: no, Source: "guess"},
	} {
		if _, err := client.Outcome(bad); err == nil {
			t.Errorf("%+v was queued", bad)
		}
	}
	expect(t, s.delivered(client, "outcomes")[0], map[string]any{"outcome_id": outcomeID, "label": false, "source": "downstream"})
}
