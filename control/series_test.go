package control_test

import (
	"fmt"
	"strconv"
	"testing"
)

func TestSeriesAndBatches(t *testing.T) {
	t.Parallel()
	inProjects(t, map[string]func(gateway){"widening": aSeriesWidensAPolicy, "withdrawal": aWithdrawalSuspendsWhatRestedOnIt})
}

func number(tb testing.TB, text string) float64 {
	tb.Helper()
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}

// refit runs the next one of the question named thing.
func (g gateway) refit() reply {
	g.t.Helper()
	return g.result(g.call("POST questions/thing/refits", zev()))
}

func (g gateway) proposal() reply {
	g.t.Helper()
	return g.call("GET policies/"+g.refit().get("result.policy_id"), "").is(200, "guarantee_status=certified", "policy.guarantee.procedure=series")
}

func aSeriesWidensAPolicy(g gateway) {
	q := pair("Which?")
	more := func(seed, n int) { g.send(q, "thing", seed, picks(uint64(seed), n, 0.6, 1, asSaid)) }
	more(1, 20)
	g.call("POST questions/thing/refits", zev()).is(422).says("detail", "target")
	g.set("thing", target(0.15), `"labels":"all"`)
	g.refit().is(200, "result.not_enough_labels.have=20")

	more(2, 480)
	first := g.proposal().is(200, "state=proposed")
	g.refit().says("result.unchanged.detail", "policy v1 automates")
	more(3, 1000)
	second := g.proposal().is(200, "state=proposed", "policy.metrics.tune.n=1500")
	g.call("GET policies/"+first.get("policy.policy_id"), "").is(200, "state=rejected").says("events", "superseded")

	g.set("thing", `"auto_activate":true`, `"window_days":1`)
	g.refit().says("result.unchanged.detail", "policy v2 automates")
	g.call("GET policies/"+second.get("policy.policy_id"), "").is(200, "state=active")

	// The series keeps to its first window, whatever the setting says by now.
	g.send(q, "thing", 4, picks(4, 3000, 0.6, 1, asSaid, "ts", daysAgo(30)))
	third := g.proposal().is(200, "state=active", "policy.metrics.tune.n=4500")
	const automated = "policy.metrics.tune.automated"
	if a, b, c := number(g.t, first.get(automated)), number(g.t, second.get(automated)), number(g.t, third.get(automated)); a >= b || b >= c {
		g.t.Errorf("the policies automate %v, %v and %v", a, b, c)
	}
	g.call("POST questions/thing/rollback", zev(`"reason":"too bold"`)).is(200, "policy.version=2")
	g.refit().says("result.unchanged.detail", "policy v3 automates")

	// Another target is another series, with the window of the day, and may automate less.
	g.set("thing", target(0.1))
	g.proposal().is(200, "state=active", "policy.metrics.tune.n=1500")
}

func aWithdrawalSuspendsWhatRestedOnIt(g gateway) {
	q, other := pair("Which?"), pair("Other?")
	g.send(other, "other", 0, picks(1, 200, 0.9, 1, always(0)))
	bystander := g.compiled("other", target(0.05))
	g.activate(bystander)

	// The batch corrects labels that were wrong half of the time.
	ids := g.send(q, "thing", 0, picks(1, 300, 0.9, 1, always(0.5)))
	batch := g.call("POST /v1/batches", `{"name":"flattery"}`).is(201).get("batch_id")
	var outcomes []item
	for _, id := range ids {
		outcomes = append(outcomes, outcomeOf("a", "decision_id", id, "observed_at", daysAgo(0)))
	}
	g.call("POST /v1/outcomes", fmt.Sprintf(`{"batch_id":%q,%s`, batch, batchOf("outcomes", outcomes...)[1:])).is(200)
	g.set("thing", target(0.05), `"auto_activate":true`)
	id, draft := g.proposal().is(200, "state=active").get("policy.policy_id"), g.compiled("thing").get("policy.policy_id")

	g.result(g.call("POST batches/flattery/withdraw", `{"reason":"made up"}`))
	g.call("GET policies/"+id, "").is(200, "guarantee_status=suspended", "deciding=false", "suspended_by=["+batch+"]").says("warnings", "withdrawn")
	equal(g.t, "the view of policies", g.table("policies", "version, guarantee_status"), "(1,'certified')\n(1,'suspended')\n(2,'suspended')")
	g.move(id, "resume").is(409).says("detail", "withdrawn")
	g.move(draft, "submit").is(200, "guarantee_status=suspended")
	g.move(draft, "approve").is(200)
	g.move(draft, "activate").is(409).says("detail", `"flattery"`)
	g.refit().is(200, "result.infeasible.constraint=alpha")
	equal(g.t, "a policy that did not rest on it", g.status(bystander.get("policy.policy_id")), "certified, deciding true")
}
