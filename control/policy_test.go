package control_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

func TestPolicyLife(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	q := g.ask("fraud", yesNo("Fraud?"))
	empty := string(g.call("GET /v1/policies", "").Header.Peek("ETag"))
	first := g.policy("fraud", acceptRule, "submit", "approve")
	g.call("GET /v1/policies", "", "If-None-Match", `"other", W/`+empty).is(304)
	g.move(first, "activate").is(200, "guarantee_status=none", "policy.guarantee.reason=manual", "policy.question_name=fraud",
		"events.#=4", "events.0.from_state=null", "events.3.from_state=approved", "events.3.reason=because")
	equal(t, "at once", g.verdict("fraud", q, 0.05), "ACCEPT v1")

	bundle := g.call("GET /v1/policies", "", "If-None-Match", empty).is(200, "policies.#=1", "questions.fraud.question_id="+q.ID())
	loaded, err := gate.Load(bundle.Body(), nil)
	if err != nil || len(loaded.Warnings()) > 0 {
		t.Fatal(err, loaded.Warnings())
	}
	equal(t, "ETag", string(bundle.Header.Peek("ETag")), `"`+loaded.ETag()+`"`)

	second := g.policy("fraud", acceptRule, toActive...)
	g.call("GET policies/"+first, "").is(200, "state=retired", "events.4.reason=replaced by "+second)
	g.call("GET policies?question=fraud&model_served=zev-1&state=active", "").is(200, "items.#=1", "items.0.policy.version=2")
	g.call("GET policies?model_served=other", "").is(200, "items.#=0")
	cursor := g.call("GET policies?limit=1", "").is(200, "items.0.policy.policy_id="+second).get("next_cursor")
	g.call("GET policies?cursor="+cursor, "").is(200, "items.#=1", "items.0.policy.policy_id="+first)

	for _, body := range []string{`{"action":"retire"}`, `{"action":"retire","reason":" "}`, `{"action":"delete"}`} {
		g.call("POST policies/"+second+"/transitions", body).is(422)
	}
	g.move(first, "activate").is(409, problem("illegal-transition"))
	g.move(g.policy("fraud", acceptRule), "reject").is(200, "state=rejected")
	g.move(second, "retire").is(200)
	equal(t, "once retired", g.verdict("fraud", q, 0.05), "ESCALATE no_policy")
}

func TestResumeLiftsASuspension(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	q := g.ask("fraud", yesNo("Fraud?"))
	id := g.policy("fraud", acceptRule, toActive...)
	key := db.Key{Kind: policy.HistoryKind, Project: g.project().ID, ID: q.ID() + "/zev-1"}
	if _, err := db.Update(t.Context(), g.config.DB, key, func(h *policy.History, _ bool) error {
		h.Active().SuspendedBy = []policy.Cause{{ReportID: uuid.New(), Kind: "calibration"}}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	g.call("GET policies/"+id, "").is(200, "guarantee_status=suspended", "suspended_by.#=1")
	g.call("PATCH questions/fraud", `{"settings":{"on_suspend":"default"}}`).is(200)
	equal(t, "suspended", g.verdict("fraud", q, 0.05), "ESCALATE suspended")

	g.policy("fraud", acceptRule, toActive...)
	g.call("GET policies/"+id, "").is(200, "state=retired", "guarantee_status=suspended", "deciding=false")
	g.rollBack("fraud").is(200, "guarantee_status=suspended", "suspended_by.#=1")
	equal(t, "a rollback does not lift it", g.verdict("fraud", q, 0.05), "ESCALATE suspended")

	g.move(id, "resume").is(200, "state=active", "suspended_by.#=0", "events.6.from_state=active")
	equal(t, "resumed", g.verdict("fraud", q, 0.05), "ACCEPT v1")
}

func TestInvalidPolicies(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.ask("fraud", yesNo("Fraud?"))
	g.ask("tool", tools(`"grep","ls"`))
	g.ask("harm", `{"type":"score","instructions":"How bad?","criteria":["none","some","much"]}`)
	for _, body := range []string{
		manual("fraud", selectRule),
		manual("fraud", acceptRule+`,{"id":"block","action":"BLOCK","scalar":"p","op":"ge","threshold":0.09}`),
		manual("fraud", acceptRule+`,{"id":"block","action":"BLOCK","scalar":"p","op":"lt","threshold":0.9}`),
		manual("fraud", strings.Replace(acceptRule, `,"threshold":0.1`, "", 1)),
		manual("fraud", strings.Replace(acceptRule, "0.1", "1.1", 1)),
		manual("harm", strings.Replace(acceptRule, `"p"`, `{"tail_ge":3}`, 1)),
		manual("harm", strings.Replace(acceptRule, `"p"`, `{"tail_ge":1,"x":1}`, 1)),
		manual("tool", strings.Replace(selectRule, "}", `,"per_option":[{"value":"rm","threshold":1}]}`, 1)),
		`{"question":"fraud","model_served":"","rules":[]}`,
		`{"question":"fraud","model_served":"m","rules":[],"audit_fraction":0.51}`,
		`{"question":"fraud","model_served":"m","rules":[],"calibration":{"method":"temperature"}}`,
	} {
		g.call("POST policies", body).is(422, problem("invalid-request"))
	}
	g.call("GET policies", "").is(200, "items.#=0")
}

func TestConcurrentActivationsLeaveOneActive(t *testing.T) {
	a := start(t, chtest.DB(t)).run()
	gateways := []gateway{a, a.peer().synced().run()}
	q := a.ask("fraud", yesNo("Fraud?"))
	ids := make([]string, 8)
	together(len(gateways), func(first int) {
		for i := first; i < len(ids); i += len(gateways) {
			ids[i] = gateways[first].policy("fraud", acceptRule, "submit", "approve")
		}
	})
	together(len(ids), func(i int) { gateways[i%2].move(ids[i], "activate").is(200) })

	all := a.call("GET policies", "").is(200, "items.#=8")
	for i := range ids {
		all.is(200, fmt.Sprintf("items.%d.policy.version=%d", i, 8-i))
	}
	version := a.call("GET policies?state=active", "").is(200, "items.#=1").get("items.0.policy.version")
	for _, g := range gateways {
		chtest.Eventually(t, "each gateway serves it", func() bool { return g.verdict("fraud", q, 0) == "ACCEPT v"+version })
	}
	equal(t, "ETags", gateways[0].project().Gate.ETag(), gateways[1].project().Gate.ETag())
}

func TestADraftForAnUnseenModelWarns(t *testing.T) {
	g := start(t, chtest.DB(t))
	g.ask("fraud", yesNo("Fraud?"))
	g.call("POST policies", manual("fraud", acceptRule)).is(201, "warnings.#=1")
	g.call("POST policies", strings.Replace(manual("fraud", acceptRule), "zev-1", "zev1", 1)).is(201,
		`warnings.1=The model "zev1" has never answered this question, so the policy gates nothing yet. These have: ["zev-1"].`)
}

func (g gateway) rollBack(question string) reply {
	return g.call("POST questions/"+question+"/rollback", `{"model_served":"zev-1","reason":"too many errors"}`)
}

func TestPolicyRollbackWalksBack(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	q := g.ask("fraud", yesNo("Fraud?"))
	g.rollBack("fraud").is(409, problem("illegal-transition"))
	g.rollBack("unknown").is(404)
	for _, body := range []string{`{"model_served":"zev-1"}`, `{"model_served":"zev-1","reason":" "}`, `{"reason":"no model"}`} {
		g.call("POST questions/fraud/rollback", body).is(422)
	}

	// The order of activation counts, not that of the versions.
	first := g.policy("fraud", acceptRule, "submit", "approve")
	second := g.policy("fraud", acceptRule, toActive...)
	g.move(first, "activate").is(200)
	third := g.policy("fraud", acceptRule, toActive...)

	// A caller that was shown something else changes nothing.
	for _, shown := range []string{`"if_active":1`, `"if_active":0`, `"if_active":3,"to_version":2`} {
		g.call("POST questions/fraud/rollback", `{"model_served":"zev-1","reason":"stale",`+shown+`}`).is(409).says("detail", "nothing was done")
	}
	g.call("POST policies/"+third+"/transitions", `{"action":"retire","reason":"stale","if_active":1}`).is(409).says("detail", "it is v3 now")

	g.rollBack("fraud").is(200, "policy.policy_id="+first, "state=active", "events.5.from_state=retired", "events.5.reason=too many errors")
	equal(t, "at once", g.verdict("fraud", q, 0.05), "ACCEPT v1")
	g.call("GET policies/"+third, "").is(200, "state=retired", "events.4.reason=rolled back to "+first+": too many errors")
	g.call("GET audit-log", "").is(200, "items.0.action=policy.rollback", "items.0.target="+first)

	g.rollBack(q.ID()).is(200, "policy.policy_id="+second)
	g.rollBack("fraud").is(409, problem("illegal-transition"))
	g.call("GET policies?state=active", "").is(200, "items.#=1", "items.0.policy.policy_id="+second)

	g.move(second, "retire").is(200)
	g.rollBack("fraud").is(200, "policy.policy_id="+second)
	equal(t, "after a retirement", g.verdict("fraud", q, 0.05), "ACCEPT v2")
}

func TestPolicyFromTheCompiler(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	q := g.ask("fraud", yesNo("Fraud?"))
	actor, found := change.Actor{Project: g.project().ID, KeyID: uuid.New()}, question.Found{Question: q, AskedAs: "fraud"}
	service := func() *policy.Service {
		return &policy.Service{
			DB: g.config.DB, Questions: &question.Service{DB: g.config.DB},
			Changed: func(context.Context, change.Change) error { return nil },
		}
	}
	metrics := gate.Metrics{N: 700, Automated: 0.75, Escalated: 0.25, Rules: map[string]gate.RuleMetrics{}}
	compiled := policy.Compiled{
		ID: uuid.New(), Refit: true, Warnings: []string{"Bad cases are rare."},
		LabelSources: []policy.LabelSource{{Source: "downstream", KeyID: actor.KeyID, Share: 1}},
		Policy: &gate.Policy{
			ModelServed: "zev-1", Calibration: gate.Calibration{Method: gate.Identity}, AuditFraction: 0.02,
			Rules:     []gate.Rule{{ID: "block", Action: gate.Block, Scalar: gate.ScalarP, Op: gate.AtLeast, Threshold: 0.9}},
			Guarantee: gate.Guarantee{Status: gate.NoGuarantee, Reason: "cost_target"},
			FitID:     new(uuid.New()), Metrics: &gate.SplitMetrics{Tune: metrics, Eval: metrics},
			Target: &gate.Target{Kind: "cost", Costs: &gate.Costs{Escalation: 1, Wrong: map[gate.Action]float64{gate.Block: 5}}},
		},
	}
	create := func(c policy.Compiled) string {
		view, err := service().CreateCompiled(t.Context(), actor, found, c)
		if err != nil {
			t.Error(err)
			return ""
		}
		return view.Policy.Fingerprint
	}
	current := func() string {
		active, proposed, err := service().Current(t.Context(), actor.Project, q.ID(), "zev-1")
		if err != nil {
			t.Fatal(err)
		}
		var versions [2]int
		for i, view := range []*policy.View{active, proposed} {
			if view != nil {
				versions[i] = view.Policy.Version
			}
		}
		return fmt.Sprint(versions)
	}
	equal(t, "active and proposed at first", current(), "[0 0]")

	// As when several gateways each take the same job for theirs.
	fingerprints := make([]string, 4)
	together(3, func(i int) { fingerprints[i] = create(compiled) })
	fingerprints[3] = create(compiled)
	id := compiled.ID.String()
	for _, fingerprint := range fingerprints {
		g.call("GET policies", "").is(200, "items.#=1", "items.0.policy.fingerprint="+fingerprint)
	}
	g.call("GET policies/"+id, "").is(200, "state=proposed", "events.#=2", "policy.question_name=fraud", "warnings=[Bad cases are rare.]")
	g.call("GET policies/"+id+"/diff", "").is(200, "against=null", "rules.#=1", "rules.0.before=null", "metrics.before=null",
		"metrics.after.tune.automated=0.75", "label_sources.0.source=downstream", "label_sources.0.key_id="+actor.KeyID.String())

	byHand := g.policy("fraud", acceptRule, toActive...)
	g.call("GET policies/"+id+"/diff", "").is(200, "against="+byHand, "rules.#=2",
		"rules.0.after.threshold=0.9", "rules.0.before=null", "rules.1.before.threshold=0.1", "rules.1.after=null")
	looser := g.policy("fraud", strings.Replace(acceptRule, "0.1", "0.2", 1))
	g.call("GET policies/"+looser+"/diff", "").is(200, "rules.#=1", "rules.0.before.threshold=0.1", "rules.0.after.threshold=0.2", "label_sources.#=0")
	g.call("GET policies/"+looser+"/diff?against="+id, "").is(200, "against="+id, "metrics.before.eval.n=700", "metrics.after=null")
	for query, status := range map[string]int{"against=" + uuid.NewString(): 404, "against=2": 400, "versus=" + id: 400} {
		g.call("GET policies/"+id+"/diff?"+query, "").is(status)
	}

	compiled.ID = uuid.Nil
	create(compiled)
	compiled.Refit = false
	create(compiled)
	g.call("GET policies", "").is(200, "items.0.state=draft", "items.0.policy.version=5")
	equal(t, "active and proposed", current(), "[2 4]")
}

func TestPolicyWarnsWhenNothingChecksIt(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.ask("fraud", yesNo("Fraud?"))
	id := g.policy("fraud", acceptRule)
	if warning := g.call("GET policies/"+id, "").get("warnings.0"); !strings.Contains(warning, "only a gross violation would be noticed") {
		t.Errorf("the warning is %q", warning)
	}
	g.call("POST policies", strings.Replace(manual("fraud", acceptRule), `"audit_fraction":0,`, "", 1)).is(201, "policy.audit_fraction=0.02", "warnings.#=0")
	g.call("PATCH questions/fraud", `{"settings":{"labels":"all"}}`).is(200)
	g.call("GET policies/"+id, "").is(200, "warnings.#=0")
}
