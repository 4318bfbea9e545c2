package control_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

const (
	budget  = `"target":{"kind":"risk","metric":"error_budget","alpha":0.1,"delta":0.05}`
	noAudit = `"audit_fraction":0`
)

// zev returns a body for the model zev-1 with more members.
func zev(members ...string) string {
	return "{" + strings.Join(append(members, `"model_served":"zev-1"`), ",") + "}"
}

// teach logs n labelled decisions that are some days old. The model is right as
// often as it says. The same arguments give the same decisions.
func (g gateway) teach(q *wire.Question, name string, age, n int) {
	g.t.Helper()
	random := rand.New(rand.NewPCG(uint64(age), uint64(n)))
	classes := max(2, q.Len())
	var records, outcomes []item
	for i := range n {
		said, sure := random.IntN(classes), []float64{0.99, 0.99, 0.98, 0.7, 0.6}[random.IntN(5)]
		truth := said
		if random.Float64() > sure {
			truth = (said + 1 + random.IntN(classes-1)) % classes
		}
		p := slices.Repeat([]float64{(1 - sure) / float64(classes-1)}, classes)
		p[said] = sure
		var label any = truth
		switch q.Type() {
		case wire.Noul:
			p, label = p[1:], truth == 1
		case wire.Choice:
			label = strings.TrimPrefix(q.Selection(truth), "SELECT:")
		case wire.Score:
		}
		id := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, q.ID(), age, i))
		records = append(records, recordOf(q, name, "decision_id", id, "ts", daysAgo(age), "probabilities", p))
		outcomes = append(outcomes, outcomeOf(label, "decision_id", id))
	}
	body, err := json.Marshal(item{"records": records, "questions": item{q.ID(): q}})
	if err != nil {
		g.t.Fatal(err)
	}
	g.call("POST /v1/decisions:log", string(body)).is(200)
	g.addOutcomes(outcomes...).is(200)
}

// result waits for an accepted job to succeed, and returns it.
func (g gateway) result(accepted reply) (ended reply) {
	g.t.Helper()
	id := accepted.is(202).get("job_id")
	chtest.Eventually(g.t, "the job ends", func() bool {
		ended = g.call("GET jobs/"+id, "")
		return ended.get("finished_at") != "null"
	})
	return ended.is(200, "status=succeeded", "error=null")
}

// compiled returns the view of the draft that a compile makes.
func (g gateway) compiled(name string, members ...string) reply {
	g.t.Helper()
	ended := g.result(g.call("POST questions/"+name+"/compile", zev(members...)))
	if ended.get("result.policy_id") == "absent" {
		g.t.Fatalf("compiling %s: %s", name, ended.Body())
	}
	return g.call("GET policies/"+ended.get("result.policy_id"), "").is(200, "state=draft")
}

func (g gateway) activate(view reply) {
	for _, action := range toActive {
		g.move(view.get("policy.policy_id"), action).is(200)
	}
}

func (g gateway) set(name string, settings ...string) {
	g.t.Helper()
	g.call("PATCH questions/"+name, `{"settings":{`+strings.Join(settings, ",")+`}}`).is(200)
}

func (r reply) says(path, words string) reply {
	r.t.Helper()
	if got := r.get(path); !strings.Contains(got, words) {
		r.t.Errorf("%s: %s is %q, which lacks %q", r.line, path, got, words)
	}
	return r
}

func TestLabelsBecomeAGatedVerdict(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.work()
	safe, unseen := parsed(yesNo("Is this call safe?")), parsed(tools(`"x","y","z"`))
	fixed := parsed(`{"type":"choice","instructions":"Which team?","options":["sales","help","abuse"]}`)
	for _, c := range []struct {
		name, settings string
		taught, asked  *wire.Question
		verdicts       map[string][]float64
	}{
		{
			"fraud", `"actions":{"high_means":"block"}`, fraudQuestion, fraudQuestion,
			map[string][]float64{"ACCEPT": {0.01}, "BLOCK": {0.99}, "ESCALATE": {0.5}},
		},
		{
			"safe", `"actions":{"high_means":"accept"}`, safe, safe,
			map[string][]float64{"ACCEPT": {0.99}, "BLOCK": {0.01}, "ESCALATE": {0.5}},
		},
		{
			"team", `"actions":{"block_options":["abuse"]}`, fixed, fixed,
			map[string][]float64{"SELECT:help": {0.005, 0.99, 0.005}, "BLOCK": {0.005, 0.005, 0.99}, "ESCALATE": {0.4, 0.3, 0.3}},
		},
		{
			"level", `"actions":{"accept_below_level":1,"block_from_level":2}`, levelQuestion, levelQuestion,
			map[string][]float64{"ACCEPT": {0.99, 0.005, 0.005}, "BLOCK": {0.005, 0.005, 0.99}, "ESCALATE": {0.005, 0.99, 0.005}},
		},
		{
			"tool", `"options_vary":true`, toolQuestion, unseen,
			map[string][]float64{"SELECT:z": {0.003, 0.003, 0.994}, "ESCALATE": {0.4, 0.3, 0.3}},
		},
	} {
		g.teach(c.taught, c.name, 1, 1000)
		g.set(c.name, c.settings)
		g.activate(g.compiled(c.name, budget, noAudit).is(200, "guarantee_status=certified", "policy.question_name="+c.name))
		for want, probabilities := range c.verdicts {
			equal(t, fmt.Sprint(c.name, probabilities), g.verdict(c.name, c.asked, probabilities...), want+" v1")
		}
	}
}

func TestFitsSimulationsAndRefusals(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.work()
	g.teach(fraudQuestion, "fraud", 10, 1000)
	g.teach(toolQuestion, "tool", 1, 150)
	g.call("POST questions/fraud/compile", zev(budget)).is(422).says("detail", "high_means")
	g.call("POST questions/fraud/simulate", zev()).is(422).says("detail", "high_means")
	g.set("fraud", `"actions":{"high_means":"block"}`)
	g.call("POST questions/fraud/simulate", zev()).is(422).says("detail", "no fit")

	// The same data gives the same fit and policy.
	first, second := g.compiled("fraud", budget).is(200, "policy.audit_fraction=0.02", "policy.metrics.tune.n=1000"), g.compiled("fraud", budget, `"audit_fraction":0.1`)
	second.is(200, "policy.audit_fraction=0.1", "policy.version=2")
	for _, member := range []string{"policy.calibration", "policy.rules", "policy.metrics"} {
		equal(t, member, second.get(member), first.get(member))
	}
	fit := g.call("GET fits/"+first.get("policy.fit_id"), "").is(200, "provenance.seed=0", "provenance.window.n=1000")
	g.call("GET fits/"+second.get("policy.fit_id"), "").is(200, "metrics="+fit.get("metrics"))

	// A job that is done again adds nothing.
	var params string
	if err := g.config.DB.QueryRow(t.Context(), "SELECT argMin(after, at) FROM audit_entries WHERE action = 'compile.start'").Scan(&params); err != nil {
		t.Fatal(err)
	}
	again, err := (&job.Runner{DB: g.config.DB}).Start(t.Context(), change.Actor{Project: g.project().ID}, "compile", json.RawMessage(params))
	if err != nil {
		t.Fatal(err)
	}

	// A named fit brings its seed and its window.
	seededID := g.result(g.call("POST questions/fraud/fits", zev(`"seed":7`, `"window_days":30`))).get("result.fit_id")
	seeded, named := g.call("GET fits/"+seededID, "").is(200, "provenance.seed=7"), `"fit_id":"`+seededID+`"`
	tuned := seeded.get("provenance.n.tune")
	equal(t, "another seed splits alike", tuned == fit.get("provenance.n.tune"), false)
	unfitted := fmt.Sprint(1000 - number(t, seeded.get("provenance.n.fit")))
	g.set("fraud", budget, noAudit)
	g.compiled("fraud", named).is(200, "policy.fit_id="+seededID, "policy.metrics.tune.n="+unfitted, "policy.audit_fraction=0",
		"policy.guarantee.window="+seeded.get("provenance.window"), "policy.target.alpha=0.1", "policy.calibration="+seeded.get("calibration"))
	g.compiled("fraud", named, `"window_days":60`).is(200, "policy.metrics.tune.n="+unfitted)
	g.result(g.call("POST questions/fraud/compile", zev(named, `"window_days":5`))).is(200, "result.not_enough_labels.have=0")

	chtest.Eventually(t, "the repeated job names the first policy", func() bool {
		return g.call(fmt.Sprint("GET jobs/", again.ID), "").get("result.policy_id") == first.get("policy.policy_id")
	})
	g.call("GET policies", "").is(200, "items.#=4")
	newest := g.call("GET questions/fraud/fits?limit=2", "").is(200, "items.#=2", "items.0.fit_id="+seededID)
	g.call("GET questions/fraud/fits?cursor="+newest.get("next_cursor"), "").is(200, "items.#=1", "items.0.fit_id="+fit.get("fit_id"), "next_cursor=null")
	g.call("GET questions/fraud/fits?model_served=it's%3F", "").is(200, "items.#=0")
	g.call("GET fits/"+uuid.NewString(), "").is(404)
	g.call("GET audit-log", "").says("items", "action:fit.start").says("items", "action:compile.start")

	g.call("POST questions/fraud/simulate", zev()).is(200, "fit_id="+seededID, "rows.0.metrics.n="+tuned, "rows.1.rules.#=2")
	g.call("POST questions/fraud/simulate", zev(`"fit_id":"`+fit.get("fit_id")+`"`, `"candidates":[[],[`+acceptRule+`]]`, `"costs":{"escalation":2,"wrong":{"ACCEPT":9}}`)).
		is(200, "rows.#=2", "rows.0.metrics.expected_cost_per_1000=2000", "rows.1.metrics.n="+fit.get("provenance.n.tune"))

	for _, c := range []struct{ route, body, words string }{
		{"fraud/fits", `{"model_served":"zev"}`, `["zev-1"]`},
		{"fraud/compile", `{"model_served":"zev"}`, `["zev-1"]`},
		{"fraud/simulate", `{"model_served":""}`, `["zev-1"]`},
		{"fraud/fits", zev(`"seed":-1`), "/seed"},
		{"fraud/fits", zev(`"window_days":0`), "/window_days"},
		{"fraud/compile", zev(`"since":"2999-01-01T00:00:00Z"`), "/since"},
		{"fraud/compile", zev(`"audit_fraction":0.6`), "/audit_fraction"},
		{"fraud/compile", zev(`"target":{"kind":"risk","metric":"false_pass"}`), "alpha"},
		{"fraud/compile", zev(`"fit_id":"` + uuid.NewString() + `"`), "no fit"},
		{"tool/compile", zev(), "/target is required"},
		{"tool/compile", zev(strings.Replace(budget, "error_budget", "miss_rate", 1)), "error_budget"},
		{"tool/compile", zev(budget, named), "not of this question"},
		{"tool/simulate", zev(named), "not of this question"},
		{"fraud/simulate", zev(`"candidates":[]`), "/candidates"},
		{"fraud/simulate", zev(`"candidates":[null]`), "/candidates"},
		{"fraud/simulate", zev(`"candidates":[[` + selectRule + `]]`), "candidate 0"},
		{"tool/compile", zev(`"target":{"kind":"cost","costs":{"escalation":1,"wrong":{"SELECT":2,"SELECT:rm":90}}}`), `not "SELECT:rm"`},
		{"fraud/simulate", zev(`"costs":{"escalation":-1,"wrong":{}}`), "/costs"},
	} {
		g.call("POST questions/"+c.route, c.body).is(422).says("detail", c.words)
	}

	const few = "result.not_enough_labels."
	g.call("GET fits/"+g.compiled("tool", target(0.4)).get("policy.fit_id"), "").is(200, "calibration.method=identity")
	g.result(g.call("POST questions/tool/compile", zev(target(0.02)))).is(200, few+"have=150").says(few+"detail", "can be certified")
	g.result(g.call("POST questions/fraud/compile", zev(strings.Replace(budget, "}", `,"max_escalation":0}`, 1)))).is(200, "result.infeasible.constraint=max_escalation")
	g.result(g.call("POST questions/fraud/fits", zev(`"window_days":5`))).is(200, few+"have=0").says(few+"detail", "window_days")
}

func TestScheduledWork(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	d, project := g.config.DB, g.project().ID
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// A fixed hour would now and then come while the test runs.
	g.call("PATCH project", fmt.Sprintf(`{"refit_schedule":"0 %d * * *"}`, (time.Now().UTC().Hour()+12)%24)).is(200)
	stop := g.work("refits")
	ids := map[string]string{}
	for name, ages := range map[string][]int{"new": {1}, "active": {1}, "proposed": {1}, "shifted": {1, 30}, "idle": {30}, "aimless": {1}} {
		q := parsed(`{"type":"choice","instructions":"` + name + `","options":["a","b"]}`)
		ids[name] = q.ID()
		for _, age := range ages {
			g.teach(q, name, age, 500)
		}
		if name != "aimless" {
			g.set(name, budget)
		}
	}
	g.activate(g.compiled("active"))
	g.move(g.compiled("proposed").get("policy.policy_id"), "submit").is(200)
	g.activate(g.compiled("shifted"))
	_, err := db.Update(t.Context(), d, db.Key{Kind: policy.HistoryKind, Project: project, ID: ids["shifted"] + "/zev-1"}, func(h *policy.History, _ bool) error {
		h.Active().SuspendedBy = []policy.Cause{{ReportID: uuid.New(), Kind: "calibration"}}
		return nil
	})
	must(err)
	var unused []string
	for range 2 {
		unused = append(unused, g.result(g.call("POST questions/active/fits", zev())).get("result.fit_id"))
	}
	g.logRecords(recordOf(fraudQuestion, "fraud", "ts", daysAgo(3))).is(200)
	g.set("fraud", budget, `"default_rule":{"after_days":2,"label":false}`) // and no high_means, which must not stop the rest
	equal(t, "refits before one is due", strings.Contains(g.call("GET audit-log", "").get("items"), "refit.start"), false)
	stop()

	// Forty days pass with no gateway running.
	must(d.Exec(t.Context(), "ALTER TABLE documents UPDATE written_at = written_at - INTERVAL 40 DAY WHERE kind = 'fit' SETTINGS mutations_sync = 2"))
	_, err = d.Purge(t.Context(), "documents", "kind = 'periodic_task'")
	must(err)
	_, err = db.Update(t.Context(), d, db.Key{Kind: "refit_turn", Project: project}, func(checkpoint *item, _ bool) error {
		*checkpoint = item{"schema": "refit_turn/1", "through": time.Now().AddDate(0, 0, -40)}
		return nil
	})
	must(err)
	background(t, g.RunJobs)
	background(t, g.peer().RunJobs)

	const refitJob = "GET jobs/6"
	chtest.Eventually(t, "the refit ends", func() bool { return g.call(refitJob, "").get("status") == "succeeded" })
	g.call(refitJob, "").is(200, "kind=refit", "result.policy_ids.#=2")
	g.call("GET jobs/7", "").is(404)
	for name, count := range map[string]string{"active": "1", "proposed": "1", "idle": "0", "aimless": "0", "fraud": "0"} {
		g.call("GET policies?question="+name, "").is(200, "items.#="+count)
	}
	proposal := g.call("GET policies?question=new", "").is(200, "items.#=1", "items.0.state=proposed", "items.0.guarantee_status=certified")
	g.call("GET fits/"+proposal.get("items.0.policy.fit_id"), "").is(200)
	g.call("GET policies?question=shifted", "").is(200, "items.#=2", "items.0.state=proposed", "items.1.state=active",
		"items.0.guarantee_status=none", "items.0.policy.guarantee.reason=adaptive_under_shift",
		"items.0.policy.metrics.tune.n=500", "items.1.policy.metrics.tune.n=1000")

	chtest.Eventually(t, "the default rule labels", func() bool { return strings.Contains(g.table("labeled_decisions", "label_source"), "rule") })
	chtest.Eventually(t, "the unused fit goes", func() bool { return g.call("GET fits/"+unused[0], "").StatusCode() == 404 })
	g.call("GET questions/active/fits", "").is(200, "items.#=2", "items.0.fit_id="+unused[1])
}
