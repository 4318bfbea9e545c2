package control_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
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

func TestTwoModelsOnTheSameCasesAndTheirPrices(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	answer := func(model string, p float64, ago int, pairs ...any) item {
		at := daysAgo(ago)
		return changed(recordOf(fraudQuestion, "fraud", "model_served", model, "probabilities", []float64{p}, "ts", at), pairs...)
	}
	state := func(digit string) []any {
		return []any{"state_hash", strings.Repeat(digit, 64), "state_hash_alg", "hmac-sha256/1"}
	}
	labeled := answer("b", 0.2, 50, append(state("1"), "external_ref", "only b has it")...)
	g.logRecords(
		answer("a", 0.1, 100, "external_ref", "r1"), answer("a", 0.9, 99, "external_ref", "r1"), answer("b", 0.8, 50, "external_ref", "r1"),
		answer("a", 0.9, 99, append(state("2"), "external_ref", "r2")...), answer("b", 0.3, 50, append(state("2"), "external_ref", "r2")...),
		answer("a", 0.7, 99, state("1")...), labeled,
		answer("a", 0.5, 99, state("3")...), answer("b", 0.6, 50, state("3")...),
		answer("a", 0.5, 99, "external_ref", "alone"), answer("a", 0.5, 99), answer("b", 0.5, 50), answer("c", 0.5, 10, "external_ref", "unshared"),
	).is(200)
	g.addOutcomes(outcomeOf(true, "external_ref", "r1", "question", "fraud"), outcomeOf(false, "external_ref", "r2", "question", "fraud"),
		outcomeOf(false, "decision_id", labeled["decision_id"])).is(200)

	g.call("GET questions/fraud/shadow", "").is(200, "primary_model=a", "candidate_model=b", "pairs=4", "labeled_pairs=3",
		"agreement=0.5", "flip_rate=null", "mcnemar.b=0", "mcnemar.c=2", "accuracy.candidate=1")
	g.call("GET questions/fraud/shadow?candidate=a", "").is(200, "primary_model=b", "pairs=4", "mcnemar.b=2", "mcnemar.c=0")
	g.call("GET questions/fraud/shadow?primary=a&candidate=c", "").is(200, "pairs=0")
	g.call("GET questions/fraud/shadow?from="+time.Now().UTC().AddDate(0, 0, -60).Format(time.RFC3339), "").is(200, "pairs=0")
	g.call("GET questions/fraud/shadow?primary=a&candidate=a", "").is(400)

	// Each has 4 input tokens of which 1 was cached, and 2 of output.
	spend := func(served, requested string, cost row.Optional[float64]) string {
		id := wire.NewDecisionID(time.Now())
		err := sink.Insert(t.Context(), g.config.DB, []row.Call{{
			Project: g.project().ID, Time: time.Now(), ModelServed: served, ModelRequested: requested,
			Decisions: []row.Decision{{
				ID: id, Question: fraudQuestion, CostUSD: cost, InputTokens: row.Some[uint32](4), CachedTokens: row.Some[uint32](1), OutputTokens: row.Some[uint32](2),
			}},
		}})
		if err != nil {
			t.Fatal(err)
		}
		return id.String()
	}
	var none row.Optional[float64]
	costs := map[string]string{
		spend("a", "alias", none): "5.25", spend("a@7", "alias", none): "5.25", spend("b", "alias", none): "2",
		spend("a", "a", row.Some(0.125)): "0.125", spend("b", "b", none): "null", labeled["decision_id"].(string): "null",
	}
	g.call("PATCH project", `{"prices":{"a":{"input":1e6,"cached_input":25e4,"output":1e6},"alias":{"input":5e5}}}`).is(200)
	g.work()
	chtest.Eventually(t, "the decisions are priced", func() bool { return g.call("GET jobs/1", "").get("status") == "succeeded" })
	for id, want := range costs {
		g.call("GET decisions/"+id, "").is(200, "record.cost_usd="+want)
	}
}
