package control_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	withLarge = `"cascade":{"model":"large"}`
	agreeing  = `"target":{"kind":"risk","metric":"error_budget","alpha":0.05,"delta":0.05,"against":"cascade"}`
	jointly   = `"target":{"kind":"risk","metric":"error_budget","alpha":0.05,"delta":0.05,"joint":true}`
)

func TestCascades(t *testing.T) {
	t.Parallel()
	inProjects(t, map[string]func(gateway){"agreement": agreementIsCertifiedAndWatched, "joint": bothStagesAreCertifiedAndWatched})
}

// A twoAnswers is a case whose truth is a. The first model is right when it is sure, and tosses a coin when it is not.
type twoAnswers struct{ first, second []float64 }

func (c twoAnswers) sure() bool { return c.first[0] > 0.9 }

func twoModels(seed uint64, n int) (cases []twoAnswers) {
	random := rand.New(rand.NewPCG(seed, 3))
	for i := range n {
		first, second := 0.95+0.05*random.Float64(), 0.9+0.1*random.Float64()
		if i%5 == 0 {
			first = 0.4 + 0.2*random.Float64()
		}
		cases = append(cases, twoAnswers{[]float64{first, 1 - first}, []float64{second, 1 - second}})
	}
	return cases
}

// byLarge returns the members of a record of the second model's.
func byLarge(members ...any) []any {
	return append([]any{"model_requested", "large", "model_served", "large@7"}, members...)
}

func agreementIsCertifiedAndWatched(g gateway) {
	const name = "thing"
	q := pair(name)

	// Today's model is the large one, and the small one shadows it. No case has a label.
	var primaries, shadows []answered
	for _, c := range twoModels(1, 500) {
		id := uuid.New()
		primaries = append(primaries, answered{c.second, nil, byLarge("decision_id", id, "ts", daysAgo(2))})
		shadows = append(shadows, answered{c.first, nil, []any{"role", "shadow", "shadow_of", id, "ts", daysAgo(2)}})
	}
	g.send(q, name, 0, slices.Concat(primaries, shadows))
	g.call("POST questions/thing/compile", zev(agreeing)).is(422).says("detail", "cascade.model")
	g.set(name, `"cascade":{"model":"huge"}`)
	g.call("POST questions/thing/compile", zev(agreeing)).is(422).says("detail", `"huge", has not answered`)
	g.call("POST questions/thing/compile", zev(agreeing, `"second_model_served":"larg"`)).is(422).says("detail", `["large@7" "zev-1"]`)
	g.set(name, withLarge)
	view := g.compiled(name, agreeing).is(200, "guarantee_status=certified", "policy.second.model_served=large@7", "policy.metrics.tune.n=500")
	g.activate(view)
	id := view.says("policy.guarantee.statement", "not about the truth").get("policy.policy_id")
	g.call("GET policies/"+id+"/diff", "").is(200, "label_sources.0.source=cascade")
	g.call("GET fits/"+view.get("policy.fit_id"), "").is(200, "provenance.against=large@7")
	g.call("PATCH questions/thing", `{"settings":{"cascade":null}}`).is(409).says("detail", "retire it first")
	equal(g.t, "outcomes", g.table("outcomes", "label"), "")
	equal(g.t, "verdicts", g.verdict(name, q, 0.49, 0.51), "ESCALATE v1")

	// Labels that are against it say nothing of agreement. The second model's answers to audits do, also under a new version.
	audit := func(seed int, second float64, label string) {
		var rows []answered
		var outcomes []item
		for range 100 {
			id := uuid.New()
			rows = append(rows,
				answered{[]float64{0.99, 0.01}, nil, []any{"decision_id", id, "stage", 1, "audit", true, "policy_version", 1}},
				answered{[]float64{second, 1 - second}, nil, byLarge("stage", 2, "role", "shadow", "shadow_of", id, "model_served", fmt.Sprint("large@", 6+seed))})
			outcomes = append(outcomes, outcomeOf(label, "decision_id", id))
		}
		g.send(q, name, seed, rows)
		g.addOutcomes(outcomes...).is(200)
	}
	audit(1, 0.9, "b")
	g.expectTriggered(name)
	audit(2, 0.1, "a")
	g.expectProven(name, id, "100 of 200")

	// A larger import with no label does not crowd out the audits that have one.
	g.send(q, name, 3, unlabeled(picks(1, 600, 0.99, 1, always(0), "format", "direct", "model_requested", "import", "request_id", uuid.New())))
	g.send(q, name, 4, picks(1, 50, 0.99, 1, always(0), "audit", true, "policy_version", 1, "ts", daysAgo(5)))
	g.result(g.call("POST questions/thing/fits", zev())).is(200, "result.not_enough_labels=absent")
}

// throughCascade logs cases as the proxy would have stored them, with their labels on the primaries.
func (g gateway) throughCascade(q *wire.Question, name string, seed, n int, hardLabel string) {
	var rows []answered
	var outcomes []item
	for _, c := range twoModels(uint64(seed), n) {
		id, first := uuid.New(), []any{"stage", 1, "policy_version", 2, "latency_ms", 10}
		if c.sure() {
			rows = append(rows, answered{c.first, nil, append(first, "decision_id", id, "verdict", "SELECT:a")})
			outcomes = append(outcomes, outcomeOf("a", "decision_id", id))
			continue
		}
		rows = append(rows,
			answered{c.first, nil, append(first, "role", "shadow", "shadow_of", id, "verdict", "ESCALATE")},
			answered{c.second, nil, byLarge("decision_id", id, "stage", 2, "policy_version", 2, "latency_ms", 100, "verdict", "SELECT:a")})
		outcomes = append(outcomes, outcomeOf(hardLabel, "decision_id", id))
	}
	g.send(q, name, seed, rows)
	g.addOutcomes(outcomes...).is(200)
}

func bothStagesAreCertifiedAndWatched(g gateway) {
	const name = "thing"
	q := pair(name)

	// The imports of the two models go together by their states. Only the first's have labels.
	var rows []answered
	for i, c := range twoModels(1, 500) {
		imported := []any{"format", "direct", "model_requested", "import", "state_hash", fmt.Sprintf("%064x", i), "state_hash_alg", wire.StateHashAlg, "ts", daysAgo(2)}
		rows = append(rows, answered{c.first, "a", imported}, answered{c.second, nil, append(imported, "model_served", "large@7")})
	}
	g.send(q, name, 0, rows)
	g.send(q, name, 1, unlabeled(picks(1, 50, 0.99, 1, always(0), "format", "direct", "model_requested", "import", "request_id", uuid.New(), "ts", daysAgo(2))))
	g.set(name, withLarge)
	g.compiled(name, target(0.05)).is(200, "policy.metrics.tune.n=500").says("warnings", "second model's answers will have none")
	view := g.compiled(name, jointly).is(200, "policy.second.model_served=large@7", "policy.metrics.tune.automated=1", "policy.metrics.tune.first_stage=0.75")
	g.set(name, `"cascade":null`)
	id := view.get("policy.policy_id")
	g.move(id, "submit").is(200)
	g.move(id, "approve").is(200)
	g.move(id, "activate").is(409).says("detail", "no cascade")
	g.set(name, `"cascade":{"model":"other"}`)
	g.move(id, "activate").is(409).says("detail", "cascade has changed")
	g.set(name, withLarge, `"labels":"all"`)
	g.move(id, "activate").is(200)
	g.call("GET /v1/policies", "").is(200, "policies.#=0", "cascades.0.policy.policy_id="+id)
	g.call("PATCH questions/thing", `{"settings":{"cascade":{"model":"other"}}}`).is(409).says("detail", "retire it first")

	// The first model's unsure answers are shadows now, which is no drift. The second model's are no sample of its own.
	g.throughCascade(q, name, 2, 600, "a")
	g.logRecords(recordOf(q, name, "stage", 1, "model_served", "unknown", "verdict", "ESCALATE", "verdict_reason", "model_mismatch", "probabilities", []float64{1, 0})).is(200, "stored=1")
	stages, err := store.New(g.config.DB).Stages(g.t.Context(), store.Group{Project: g.project().ID, Question: q}, daysAgo(1), 1000)
	if err != nil {
		g.t.Fatal(err)
	}
	equal(g.t, "stages and time saved", fmt.Sprint(stages.ByFirst, stages.BySecond, *stages.SavedMS, stages.SavedUSD), "480 120 70 <nil>")
	reports := g.expectTriggered(name)
	reports[drift.ProbabilityDrift].is(200, "stats.n=600")
	g.call("GET fits/"+g.result(g.call("POST questions/thing/fits", zev())).get("result.fit_id"), "").is(200, "provenance.window.n=600")
	g.call("POST questions/thing/simulate", zev(`"raw":true`, `"candidates":[[{"id":"select","action":"SELECT","scalar":"top","op":"ge","threshold":0}]]`)).
		is(200, "rows.0.metrics.rules.select.fired=600", "rows.0.metrics.rules.select.unlabeled=0")
	g.result(g.call("POST questions/thing/fits", `{"model_served":"large@7"}`)).is(200, "result.not_enough_labels.have=0")

	// Only the second stage goes wrong.
	g.throughCascade(q, name, 3, 900, "b")
	g.expectProven(name, id, "175 of 1418") // of 180 and 1500, less those under a threshold
}
