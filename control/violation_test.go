package control_test

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/wire"
)

// promised is how soon new labels are acted on.
const promised = 5 * time.Minute

func TestViolations(t *testing.T) {
	t.Parallel()
	inProjects(t, map[string]func(gateway){
		"proven": aProvenViolationStopsAPolicyForGood, "unreviewed": reviewsLiftAViolation,
		"mild": theMonitorOutlastsAnActivation, "drift": driftStopsAPolicyWhileItIsUnsafe,
		"late": lateLabelsCountAcrossAnActivation, "corrected": correctedLabelsCount,
		"shadow": shadowAnswersCount, "passing": aRefusalNamesTheEndOfAnIncident, "advice": aRefusalNeverRepeatsItsAdvice,
	}, "new_labels")
}

// sure makes a policy at α = 2% the active one. It selects from 0.9, on labels that are 20 days old.
func (g gateway) sure() (q *wire.Question, id string) {
	const name = "thing"
	q = pair(name)
	g.send(q, name, 0, picks(1, 1000, 0.9, 1, always(0.004), "ts", daysAgo(20)))
	view := g.compiled(name, target(0.02), noAudit).is(200, "policy.metrics.tune.automated=1")
	g.activate(view)
	return q, view.get("policy.policy_id")
}

func (g gateway) status(id string) string {
	view := g.call("GET policies/"+id, "").is(200)
	return view.get("guarantee_status") + ", deciding " + view.get("deciding")
}

func aProvenViolationStopsAPolicyForGood(g gateway) {
	q, first := g.sure()
	second, spare := g.compiled("thing", target(0.02), noAudit), g.compiled("thing", target(0.02), noAudit).get("policy.policy_id")
	g.activate(second)
	id := second.get("policy.policy_id")

	// The surest answers stay right. Nobody asks for a check.
	broken := func(top float64) float64 { return map[bool]float64{true: 0.7}[top < 0.97] }
	g.send(q, "thing", 1, picks(2, 1500, 0.9, 1, broken, "policy_version", 2))
	chtest.Within(g.t, promised, "the violation is proven", func() bool { return g.status(id) == "suspended, deciding false" })
	chtest.Eventually(g.t, "the alert opens", func() bool { return g.openAlerts()["policy_violation"] != "" })
	g.call("GET drift-reports?kind=policy_violation&triggered=true", "").is(200, "items.#=1", "items.0.stats.proven=true")
	g.call("GET /v1/policies", "").is(200, "questions.thing.on_suspend=default")
	equal(g.t, "the verdict", g.verdict("thing", q, 0.99, 0.01), "ESCALATE suspended")
	g.set("thing", `"on_suspend":"keep"`)
	equal(g.t, "the verdict when told to keep deciding", g.verdict("thing", q, 0.99, 0.01), "SELECT:a v2")
	g.set("thing", `"on_suspend":null`)

	const wayOut = "trimset compile with --since"
	rollBack := func() reply { return g.call("POST questions/thing/rollback", zev(`"reason":"hope"`)) }
	rollBack().is(409, problem("illegal-transition")).says("detail", "v1 cannot").says("detail", wayOut)
	g.move(id, "retire").is(200, "guarantee_status=suspended")
	rollBack().is(409).says("detail", "v2 cannot").says("detail", wayOut)
	g.move(spare, "submit").is(200)
	g.move(spare, "approve").is(200)
	g.move(spare, "activate").is(409).says("detail", wayOut)
	refused := g.result(g.call("POST questions/thing/compile", zev(target(0.02)))).is(200, "result.infeasible.constraint=recent_labels")
	g.call("GET policies/"+first, "").is(200, "state=retired")

	since := regexp.MustCompile(wayOut + ` (\S+),`).FindStringSubmatch(refused.get("result.infeasible.detail"))[1]
	g.set("thing", `"labels":"all"`)
	g.activate(g.compiled("thing", target(0.02), noAudit, `"since":"`+since+`"`).is(200, "guarantee_status=certified"))
	equal(g.t, "the verdict where it is still right", g.verdict("thing", q, 0.99, 0.01), "SELECT:a v4")
	equal(g.t, "the verdict where it is not", g.verdict("thing", q, 0.95, 0.05), "ESCALATE v4")

	// Labels that are on their way are no errors, and the old policy's errors are not the new one's.
	g.send(q, "thing", 2, unlabeled(picks(3, 50, 0.98, 1, broken, "policy_version", 4)))
	g.expectTriggered("thing")
	equal(g.t, "the alert under the new policy", g.openAlerts()["policy_violation"], "")
}

// refute labels decisions with the option that was not picked.
func (g gateway) refute(decisions []uuid.UUID) {
	var outcomes []item
	for _, id := range decisions {
		outcomes = append(outcomes, outcomeOf("b", "decision_id", id))
	}
	g.addOutcomes(outcomes...).is(200)
}

func (g gateway) expectProven(name, id, among string) {
	g.t.Helper()
	g.result(g.call("POST questions/"+name+"/drift-checks", zev()))
	equal(g.t, "the policy", g.status(id), "suspended, deciding false")
	g.call("GET drift-reports?kind=policy_violation&triggered=true&question="+name, "").is(200, "items.0.stats.proven=true").says("items.0.stats.summary", among)
}

func lateLabelsCountAcrossAnActivation(g gateway) {
	q, _ := g.sure()
	second := g.compiled("thing", target(0.02), noAudit)
	earlier := g.send(q, "thing", 1, unlabeled(picks(2, 300, 0.91, 1, always(0), "policy_version", 1)))
	g.activate(second)
	g.refute(earlier[:100])
	g.expectProven("thing", second.get("policy.policy_id"), "100 of 300 decisions")
}

func correctedLabelsCount(g gateway) {
	for name, members := range map[string][]any{
		"live": {"ts", daysAgo(20)}, "imported": {"ts", daysAgo(20), "format", "direct", "model_requested", "import"},
	} {
		q := pair(name)
		ids := g.send(q, name, 0, picks(1, 500, 0.9, 1, always(0), members...))
		active, draft := g.compiled(name, target(0.02), noAudit), g.compiled(name, target(0.02), noAudit).get("policy.policy_id")
		g.activate(active)
		g.refute(ids[:100])
		g.move(draft, "submit").is(200)
		g.move(draft, "approve").is(200)
		g.move(draft, "activate").is(409).says("detail", "known to be wrong on 100 of")
		g.expectProven(name, active.get("policy.policy_id"), "wrong on 100 of")
	}
}

func shadowAnswersCount(g gateway) {
	q := pair("Which model?")
	shadowed := func(seed int, wrong float64) {
		shadows := unlabeled(picks(2, 400, 0.9, 1, always(0)))
		for i, id := range g.send(q, "which", seed, picks(1, 400, 0.5, 0.6, always(wrong), "model_served", "zev-0")) {
			shadows[i].members = []any{"role", "shadow", "shadow_of", id}
		}
		g.send(q, "which", seed+1, shadows)
	}
	shadowed(0, 0)
	view := g.compiled("which", target(0.02), noAudit)
	g.activate(view)
	shadowed(2, 0.5)
	g.expectProven("which", view.get("policy.policy_id"), "that it shadowed")
}

// The errors come all at once, so only the traffic after their discovery shows an end.
func aRefusalNeverRepeatsItsAdvice(g gateway) {
	q, id := g.sure()
	g.send(q, "thing", 1, picks(2, 100, 0.91, 1, always(0.2), "ts", time.Now().Add(-time.Minute).Truncate(time.Second).Add(time.Millisecond)))
	g.expectProven("thing", id, "of 100")
	later := time.Now().Add(2 * time.Second)
	g.send(q, "thing", 2, picks(3, 1000, 0.9, 1, always(0), "ts", later))
	time.Sleep(time.Until(later))
	g.set("thing", `"labels":"all"`)
	var since []string
	for range 2 {
		refused := g.result(g.call("POST questions/thing/compile", zev(append(since, target(0.04))...))).is(200, "result.infeasible.constraint=recent_labels")
		since = []string{`"since":"` + regexp.MustCompile(`--since (\S+),`).FindStringSubmatch(refused.get("result.infeasible.detail"))[1] + `"`}
	}
	g.compiled("thing", target(0.04), since[0]).is(200, "guarantee_status=certified", "policy.metrics.tune.n=1000")
}

func aRefusalNamesTheEndOfAnIncident(g gateway) {
	q, id := g.sure()
	g.send(q, "thing", 1, picks(2, 60, 0.91, 1, always(1), "ts", daysAgo(3)))
	g.expectProven("thing", id, "60 of 60")
	g.send(q, "thing", 2, picks(3, 400, 0.9, 1, always(0), "ts", daysAgo(2)))
	g.set("thing", `"labels":"all"`)
	refused := g.result(g.call("POST questions/thing/compile", zev(target(0.08)))).is(200, "result.infeasible.constraint=recent_labels")
	since := regexp.MustCompile(`--since (\S+),`).FindStringSubmatch(refused.get("result.infeasible.detail"))[1]
	g.activate(g.compiled("thing", target(0.02), `"since":"`+since+`"`).is(200, "guarantee_status=certified", "policy.metrics.tune.n=400"))
}

func audited(version, age int) []any {
	return []any{"audit", true, "policy_version", version, "ts", daysAgo(age)}
}

func reviewsLiftAViolation(g gateway) {
	q, id := g.sure()
	waiting := g.send(q, "thing", 1, unlabeled(picks(2, 30, 0.91, 1, always(0), audited(1, 4)...)))
	g.expectTriggered("thing", drift.PolicyViolation)[drift.PolicyViolation].
		is(200, "stats.proven=false", "stats.unreviewed=30").says("stats.summary", "30 of those errors are unreviewed audits")
	equal(g.t, "the policy", g.status(id), "suspended, deciding true")
	g.move(id, "resume").is(409).says("detail", "review the audits")

	var reviews []item
	for _, decision := range waiting {
		reviews = append(reviews, outcomeOf("a", "decision_id", decision))
	}
	g.addOutcomes(reviews...).is(200)
	chtest.Within(g.t, promised, "the suspension is lifted", func() bool { return g.status(id) == "certified, deciding true" })
	g.expectTriggered("thing")[drift.PolicyViolation].is(200, "stats.select_n=30", "stats.select_wrong=0")
	equal(g.t, "the alert", g.openAlerts()["policy_violation"], "")
}

func theMonitorOutlastsAnActivation(g gateway) {
	q, _ := g.sure()
	second := g.compiled("thing", target(0.02), noAudit)
	// 3 wrong in 40 are no alarm, and 12 in 80 are. They are too few for a proof, and each case comes twice.
	errors := func(seed, wrong, version int) {
		decisions := picks(2, 40, 0.91, 1, always(0))
		for i := range decisions {
			decisions[i].members = append(audited(version, 12-seed), "external_ref", string(rune('一'+100*seed+i)))
			if i < wrong {
				decisions[i].label = "b"
			}
		}
		g.send(q, "thing", seed, slices.Concat(decisions, decisions))
	}
	errors(1, 3, 1)
	for range 2 {
		g.expectTriggered("thing")[drift.PolicyViolation].is(200, "stats.select_n=40", "stats.select_wrong=3")
	}
	g.activate(second)
	errors(2, 9, 2)
	g.expectTriggered("thing", drift.PolicyViolation)[drift.PolicyViolation].is(200, "stats.proven=false", "stats.select_n=80", "stats.select_wrong=12")
	id := second.get("policy.policy_id")
	equal(g.t, "the policy", g.status(id), "suspended, deciding false")

	// Its alarm restarts it, and ends nothing.
	g.expectTriggered("thing")[drift.PolicyViolation].is(200, "stats.n=0")
	equal(g.t, "the policy after a quiet check", g.status(id), "suspended, deciding false")
	equal(g.t, "the alert is still open", g.openAlerts()["policy_violation"] != "", true)
	g.call("POST questions/thing/rollback", zev(`"reason":"hope"`)).is(409).says("detail", "known to be wrong")
}

func driftStopsAPolicyWhileItIsUnsafe(g gateway) {
	q := pair("Which?")
	g.send(q, "thing", 0, picks(1, 2000, 0.7, 1, asSaid, "ts", daysAgo(20)))
	view := g.compiled("thing", target(0.1), noAudit)
	g.activate(view)
	id, threshold := view.get("policy.policy_id"), number(g.t, view.get("policy.rules.0.threshold"))

	g.send(q, "thing", 1, unlabeled(picks(2, 500, threshold, threshold+0.01, asSaid)))
	g.expectTriggered("thing", drift.ProbabilityDrift)
	equal(g.t, "the policy while its answers crowd the threshold", g.status(id), "suspended, deciding false")
	g.send(q, "thing", 2, unlabeled(picks(3, 2000, 0.99, 1, asSaid)))
	g.expectTriggered("thing", drift.ProbabilityDrift)
	equal(g.t, "the policy once they are surer", g.status(id), "suspended, deciding true")
	equal(g.t, "the verdict", g.verdict("thing", q, 0.99, 0.01), "SELECT:a v1")
}
