package control_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A spell is 1,000 answers to a yes-or-no question.
type spell struct {
	at      time.Time // now if zero
	unsure  float64   // the share that are near a half
	labeled bool
	flipped float64 // the share whose label is turned round
	members []any   // of each record
}

// live logs a spell with the actions that the active policy takes.
func (g gateway) live(q *wire.Question, name string, s spell) {
	g.t.Helper()
	random, decider := rand.New(rand.NewPCG(1, uint64(100*s.unsure))), g.project().Gate
	var records, outcomes []item
	for range 1000 {
		p := []float64{0.01, 0.02, 0.98, 0.99}[random.IntN(4)]
		if random.Float64() < s.unsure {
			p = []float64{0.4, 0.6}[random.IntN(2)]
		}
		id := uuid.New()
		members := []any{"decision_id", id, "ts", cmp.Or(s.at, time.Now()), "probabilities", []float64{p}}
		r := decider.Decide(gate.Call{Question: q, Model: "zev-1", DecisionID: id, Answer: wire.Answer{Probabilities: []float64{p}}})
		if r.Source == gate.SourcePolicy {
			members = append(members, "action_taken", r.Action, "action_source", r.Source, "policy_fingerprint", r.PolicyFingerprint)
		}
		records = append(records, recordOf(q, name, append(members, s.members...)...))
		outcomes = append(outcomes, outcomeOf((random.Float64() < p) != (random.Float64() < s.flipped), "decision_id", id))
	}
	body, err := json.Marshal(item{"records": records, "questions": item{q.ID(): q}})
	if err != nil {
		g.t.Fatal(err)
	}
	g.call("POST /v1/decisions:log", string(body)).is(200)
	if s.labeled {
		g.addOutcomes(outcomes...).is(200)
	}
}

// certified returns a question with an active policy that was tuned on ordinary days, and the policy's id.
func (g gateway) certified(name string) (*wire.Question, string) {
	q := parsed(yesNo(name))
	for _, age := range []int{10, 11} {
		g.live(q, name, spell{at: daysAgo(age), unsure: 0.3, labeled: true})
	}
	g.set(name, `"actions":{"high_means":"block"}`, `"labels":"random"`, `"on_suspend":"default"`)
	view := g.compiled(name, `"target":{"kind":"risk","metric":"error_budget","alpha":0.06,"delta":0.05}`, noAudit)
	g.activate(view)
	return q, view.get("policy.policy_id")
}

// expectTriggered runs a question's checks, and returns their reports by kind.
func (g gateway) expectTriggered(name string, want ...drift.Kind) map[drift.Kind]reply {
	g.t.Helper()
	ended := g.result(g.call("POST questions/"+name+"/drift-checks", zev()))
	reports := map[drift.Kind]reply{}
	for i := 0; ended.get(fmt.Sprint("result.report_ids.", i)) != "absent"; i++ {
		r := g.call("GET drift-reports/"+ended.get(fmt.Sprint("result.report_ids.", i)), "").is(200)
		kind := drift.Kind(r.get("kind"))
		reports[kind] = r.is(200, fmt.Sprint("triggered=", slices.Contains(want, kind)))
	}
	for _, kind := range want {
		if _, ran := reports[kind]; !ran {
			g.t.Fatalf("there is no %s report", kind)
		}
	}
	return reports
}

// openAlerts returns the summaries of the open alerts, by kind.
func (g gateway) openAlerts() map[string]string {
	list, summaries := g.call("GET alerts?status=open", "").is(200), map[string]string{}
	for i := 0; list.get(fmt.Sprint("items.", i)) != "absent"; i++ {
		summaries[list.get(fmt.Sprint("items.", i, ".kind"))] += list.get(fmt.Sprint("items.", i, ".summary"))
	}
	return summaries
}

func TestChecks(t *testing.T) {
	t.Parallel()
	inProjects(t, map[string]func(gateway){
		"drift": driftSuspendsUntilAResume, "violation": aViolationTakesANewPolicy,
		"recompile": oldLabelsDoNotHideDrift, "no policy": checksWithNoPolicy, "upgrade": aNewModelIsReportedOnce,
	}, "sightings")
}

func driftSuspendsUntilAResume(g gateway) {
	q, id := g.certified("fraud")
	g.expectTriggered("fraud")[drift.ProbabilityDrift].says("stats.summary", "it takes 500")
	g.live(q, "fraud", spell{unsure: 0.3, labeled: true})
	quiet := g.expectTriggered("fraud")
	equal(g.t, "reports on an ordinary day", len(quiet), 6)
	quiet[drift.ProbabilityDrift].is(200, "windows.reference.n=2000", "windows.current.n=1000")
	quiet[drift.Calibration].is(200, "windows.current.n=1000")
	g.call("GET policies/"+id, "").is(200, "guarantee_status=certified")

	// These are dated inside the tuning window, but the tuning never saw them.
	for range 3 {
		g.live(q, "fraud", spell{at: time.Now().Add(-time.Hour), unsure: 0.8})
	}
	report := g.expectTriggered("fraud", drift.ProbabilityDrift, drift.EscalationRate)[drift.ProbabilityDrift].get("report_id")
	g.expectTriggered("fraud", drift.ProbabilityDrift, drift.EscalationRate)
	g.call("GET policies/"+id, "").is(200, "guarantee_status=suspended", "suspended_by=["+report+"]")
	g.call("GET /v1/policies", "").is(200, "policies.0.guarantee_status=suspended")
	equal(g.t, "the verdict", g.verdict("fraud", q, 0.01), "ESCALATE suspended")
	equal(g.t, "a drift alert is open", g.openAlerts()["probability_drift"] != "", true)

	equal(g.t, "the suspension is told", strings.Count(g.openAlerts()["policy_changed"], "lost its guarantee"), 1)

	page := g.call("GET drift-reports?question=fraud&kind=probability_drift&triggered=true&limit=1", "").is(200, "items.#=1")
	g.call("GET drift-reports?kind=probability_drift&triggered=true&cursor="+page.get("next_cursor"), "").is(200, "items.#=1", "items.0.report_id="+report)
	g.call("GET drift-reports?kind=drift", "").is(400)
	g.call("GET drift-reports?triggered=yes", "").is(400)
	g.call("POST questions/fraud/drift-checks", `{"model_served":"zev-9"}`).is(422)

	g.call("POST policies/"+id+"/transitions", `{"action":"resume","reason":"seen before","if_suspended_by":[]}`).is(409).says("detail", "another reason")
	g.move(id, "resume").is(200, "guarantee_status=certified", "suspensions.0.report_id="+report)
	equal(g.t, "the drift alert at the resume", g.openAlerts()["probability_drift"], "")
	equal(g.t, "the verdict once resumed", g.verdict("fraud", q, 0.01), "ACCEPT v1")
	g.live(q, "fraud", spell{unsure: 0.7})
	g.expectTriggered("fraud", drift.EscalationRate)[drift.ProbabilityDrift].is(200, "windows.reference.n=4000", "windows.current.n=1000")
	equal(g.t, "the drift alert once resumed", g.openAlerts()["probability_drift"], "")
}

func oldLabelsDoNotHideDrift(g gateway) {
	q, _ := g.certified("fraud")
	for range 9 {
		g.live(q, "fraud", spell{at: daysAgo(9), unsure: 0.8})
	}
	g.live(q, "fraud", spell{unsure: 0.8})
	g.expectTriggered("fraud", drift.ProbabilityDrift, drift.EscalationRate)

	again := g.compiled("fraud", `"target":{"kind":"risk","metric":"error_budget","alpha":0.06,"delta":0.05}`, noAudit)
	again.says("warnings", "is suspended")
	g.activate(again)
	g.live(q, "fraud", spell{unsure: 0.81})
	g.expectTriggered("fraud", drift.ProbabilityDrift, drift.EscalationRate)[drift.ProbabilityDrift].is(200, "windows.reference.n=2000")
}

func aViolationTakesANewPolicy(g gateway) {
	q, id := g.certified("fraud")
	g.call("GET alerts", "").is(200, "items.0.summary=fraud with zev-1: Policy v1 was activated.", "items.0.status=resolved", "items.0.model_served=zev-1")
	g.live(q, "fraud", spell{unsure: 0.3, labeled: true, flipped: 0.3})
	g.expectTriggered("fraud", drift.Calibration, drift.PolicyViolation)[drift.PolicyViolation].is(200, "stats.proven=true", "stats.accept_n=363", "stats.block_n=331", "stats.accept_unlabeled=0")
	g.call("GET policies/"+id, "").is(200, "guarantee_status=suspended", "suspended_by.#=2", "suspensions.#=2")
	g.move(id, "resume").is(409, problem("illegal-transition")).says("detail", "new one")

	next := g.policy("fraud", acceptRule, "submit")
	equal(g.t, "the proposal's alert", g.openAlerts()["proposal_ready"], "fraud with zev-1: Policy v2 is waiting for approval.")
	g.move(next, "approve").is(200)
	g.move(next, "activate").is(200, "guarantee_status=none")
	g.expectTriggered("fraud")
	equal(g.t, "the kinds still open", fmt.Sprint(slices.Collect(maps.Keys(g.openAlerts()))), "[]")
}

func checksWithNoPolicy(g gateway) {
	steady, moved := parsed(yesNo("Steady?")), parsed(yesNo("Moved?"))
	took := func(ms int) []any { return []any{"latency_ms", ms} }
	g.live(steady, "steady", spell{at: daysAgo(3), unsure: 0.3, members: took(10)})
	g.live(steady, "steady", spell{unsure: 0.31, members: took(25)})
	g.live(moved, "moved", spell{at: daysAgo(3), unsure: 0.3, members: took(100)})
	g.live(moved, "moved", spell{unsure: 0.7, members: took(160)})
	fail := func(age time.Duration, calls, failed int) {
		err := g.config.DB.Exec(g.t.Context(), "INSERT INTO upstream_counts SELECT ?, toDateTime(?), generateUUIDv4(), 'zev', ?, ?",
			g.project().ID, time.Now().Add(-age).Unix(), calls, failed)
		if err != nil {
			g.t.Fatal(err)
		}
	}
	fail(2*time.Hour, 500, 500)
	fail(0, 100, 19)
	equal(g.t, "reports with no policy", len(g.expectTriggered("steady")), 4)
	fail(0, 300, 1)
	reports := g.expectTriggered("moved", drift.ProbabilityDrift, drift.Latency, drift.UpstreamErrors)
	reports[drift.Latency].is(200, "stats.p50_ms=160", "stats.reference_p50_ms=100")
	reports[drift.UpstreamErrors].is(200, "question_id=absent", "stats.share=0.05")

	busy, err := drift.Busy(g.t.Context(), store.New(g.config.DB), g.project().ID, []string{moved.ID()}, time.Now())
	equal(g.t, "the groups for the hourly run", fmt.Sprint(busy, err), fmt.Sprintf("[{%s zev-1} {%s zev-1}] <nil>", moved.ID(), steady.ID()))
}

func aNewModelIsReportedOnce(g gateway) {
	g.logRecords(
		recordOf(fraudQuestion, "fraud", "ts", daysAgo(30), "model_served", "zev-ancient"),
		recordOf(fraudQuestion, "fraud", "ts", daysAgo(20), "model_served", "zev-0"),
		recordOf(toolQuestion, "tool", "model_requested", "other", "model_served", "other-1"),
		recordOf(fraudQuestion, "fraud"),
	).is(200)
	chtest.Eventually(g.t, "the alert opens unasked", func() bool { return g.openAlerts()["silent_upgrade"] != "" })
	g.expectTriggered("fraud", drift.SilentUpgrade)[drift.SilentUpgrade].is(200, "stats.previous_model_served=zev-0")
	g.call("GET drift-reports?kind=silent_upgrade", "").is(200, "items.#=1", "items.0.model_served=zev-1")
}
