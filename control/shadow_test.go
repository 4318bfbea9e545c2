package control_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink/chtest"
)

func TestTheShadowReport(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.logRecords(recordOf(toolQuestion, "tool"), recordOf(fraudQuestion, "fraud")).is(200)
	g.call("GET questions/tool/shadow", "").is(200, "pairs=0", "agreement=null", "mcnemar.p_value=1")
	g.call("PATCH questions/tool", `{"settings":{"options_vary":true,"shadow":{"model":"next","daily_cap":5}}}`).is(200)
	equal(t, "the proxy's candidate", g.project().Shadows[toolQuestion.FamilyID()], proxy.Shadow{Model: "next", Share: 0.1, DailyCap: 5})

	// The primary always says a/b at 0.7. The candidate agrees twice, and six
	// times says "true" at 0.8, which is right in five of them.
	var records, outcomes []item
	for i := range 8 {
		primary := recordOf(toolQuestion, "tool", "verdict", "ESCALATE", "latency_ms", 10, "cost_usd", 0.25)
		candidate := recordOf(toolQuestion, "tool", "verdict", "ESCALATE", "latency_ms", 4, "cost_usd", 0.5,
			"role", "shadow", "shadow_of", primary["decision_id"], "model_served", "next-1")
		if i >= 2 {
			candidate = changed(candidate, "probabilities", []float64{0.1, 0.1, 0.8}, "verdict", "SELECT:true")
		}
		records = append(records, primary, candidate)
		if i >= 3 {
			outcomes = append(outcomes, outcomeOf("true", "decision_id", primary["decision_id"]))
		}
	}
	yes := recordOf(fraudQuestion, "fraud")
	g.logRecords(append(records, yes, recordOf(fraudQuestion, "fraud", "role", "shadow", "shadow_of", yes["decision_id"],
		"model_served", "next-1", "probabilities", []float64{0.4}))...).is(200)

	// After the switch a model may shadow itself, which says nothing.
	switched := recordOf(toolQuestion, "tool", "model_served", "next-1", "ts", daysAgo(0))
	g.logRecords(switched, changed(switched, "decision_id", namedID("itself"), "role", "shadow", "shadow_of", switched["decision_id"])).is(200)
	g.addOutcomes(append(outcomes, outcomeOf(false, "decision_id", yes["decision_id"]))...).is(200)

	tool := g.call("GET questions/tool/shadow", "").is(200, "primary_model=zev-1", "candidate_model=next-1", "pairs=8", "labeled_pairs=5",
		"agreement=0.25", "flip_rate=0.75", "mcnemar.b=0", "mcnemar.c=5", "accuracy.primary=0", "accuracy.candidate=1",
		"latency_ms_p50_delta=-6", "cost_per_1000_delta=250")
	fraud := g.call("GET questions/fraud/shadow", "").is(200, "flip_rate=null", "cost_per_1000_delta=null")
	for got, want := range map[string]float64{
		tool.get("mcnemar.p_value"): 2.0 / 32, tool.get("log_loss.primary"): -math.Log(0.1), tool.get("log_loss.candidate"): -math.Log(0.8),
		fraud.get("log_loss.primary"): -math.Log(0.3), fraud.get("log_loss.candidate"): -math.Log(0.6),
	} {
		value, _ := strconv.ParseFloat(got, 64)
		equal(t, "a figure", fmt.Sprintf("%.6f", value), fmt.Sprintf("%.6f", want))
	}
	g.call("GET questions/tool/shadow?to=2026-01-01T00:00:00Z", "").is(200, "pairs=0")
}
