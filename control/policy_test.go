package control_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/policy"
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
		h.Active().SuspendedBy = []uuid.UUID{uuid.New()}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	g.call("GET policies/"+id, "").is(200, "guarantee_status=suspended", "suspended_by.#=1")
	g.call("PATCH questions/fraud", `{"settings":{"on_suspend":"default"}}`).is(200)
	equal(t, "suspended", g.verdict("fraud", q, 0.05), "ESCALATE suspended")
	g.move(id, "resume").is(200, "state=active", "suspended_by.#=0", "events.4.from_state=active")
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
	gateways := []gateway{a, a.peer().run()}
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
		eventually(t, "each gateway serves it", func() bool { return g.verdict("fraud", q, 0) == "ACCEPT v"+version })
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
