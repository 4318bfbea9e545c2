package control_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"trimset.dev/trimset/sink/chtest"
)

func TestNames(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	v1, v2 := g.ask("fraud", yesNo("Fraud?")), g.ask("fraud", yesNo("Is it fraud?"))
	g.ask("fraud", yesNo("Fraud?"))
	g.call("GET questions/fraud", "").is(200, "question_id="+v2.ID(), "name=fraud", "pinned=false", "type=noul",
		"previous_question_id="+v1.ID(), "models.#=1", "models.0.model_served=zev-1", "definition.instructions=Is it fraud?")
	g.call("GET questions/"+v1.ID(), "").is(200, "name=null", "asked_as=fraud", "previous_question_id=null")
	g.call("GET /v1/policies", "").is(200, "questions=map[]")

	// Settings pin the name, and a newer wording does not take it.
	g.call("PATCH questions/fraud", `{"settings":{"default_action":"BLOCK"}}`).is(200, "pinned=true")
	v3 := g.ask("fraud", yesNo("Really fraud?"))
	g.call("GET questions/fraud", "").is(200, "question_id="+v2.ID())
	equal(t, "the pinned wording", g.verdict("fraud", v2, 0), "BLOCK no_policy")
	equal(t, "the new wording", g.verdict("fraud", v3, 0), "BLOCK question_changed")
	g.call("PATCH questions/"+v3.ID(), `{"name":"fraud"}`).is(409, problem("name-taken"))
	g.call("PATCH questions/"+v3.ID(), `{"settings":{"window_days":7}}`).is(200, "name=null", "settings.window_days=7")

	// Activating a policy moves the pin.
	g.policy(v3.ID(), acceptRule, toActive...)
	g.call("GET questions/fraud", "").is(200, "question_id="+v3.ID(), "settings.window_days=7", "settings.default_action=BLOCK")
	g.call("GET questions/"+v2.ID(), "").is(200, "name=null", "settings.default_action=BLOCK")
	equal(t, "after the move", g.verdict("fraud", nil, 0), "ACCEPT v1")

	g.call("PATCH questions/fraud", `{"name":"café"}`).is(200, "name=café")
	g.call("PATCH questions/"+v1.ID(), `{"name":"cafe\u0301"}`).is(409)
	g.call("PATCH questions/"+v1.ID(), `{"name":"`+v2.ID()+`"}`).is(422)
	g.call("PATCH questions/"+v1.ID(), `{"name":""}`).is(422)
	g.call("PATCH questions/"+v1.ID(), `{"name":7}`).is(422)
	g.call("PATCH questions/caf%C3%A9", `{"name":null,"settings":null}`).is(200, "name=fraud", "pinned=false", "settings.window_days=90")
}

func TestAwkwardNames(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	for i, name := range []string{"a/b c", "..", "100%", "a+b?c#d", `it's \ $1 {x:String}`, "' OR 1 --"} {
		q := g.ask(name, yesNo(fmt.Sprint(i)))
		g.call("PATCH questions/"+url.PathEscape(name), `{"settings":{"window_days":1}}`).is(200, "question_id="+q.ID(), "name="+name)
	}
}

func TestOneQuestionWinsAName(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	var ids []string
	for i := range 4 {
		ids = append(ids, g.ask(fmt.Sprint("q", i), yesNo(fmt.Sprint(i))).ID())
	}
	statuses := make([]int, len(ids))
	together(len(ids), func(i int) { statuses[i] = g.call("PATCH questions/"+ids[i], `{"name":"mine"}`).StatusCode() })
	slices.Sort(statuses)
	if !slices.Equal(statuses, []int{200, 409, 409, 409}) {
		t.Errorf("statuses %v", statuses)
	}
}

func TestFamilies(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	first := g.ask("tool", tools(`"grep","ls"`))
	g.call("GET questions/"+first.FamilyID(), "").is(200, "settings.options_vary=true", "name=null")
	g.call("PATCH questions/tool", `{"settings":{"audit_fraction":0.25}}`).is(200)
	g.call("PATCH questions/tool", `{"settings":{"options_vary":true}}`).
		is(200, "question_id="+first.FamilyID(), "name=tool", "definition.options.#=0", "settings.audit_fraction=0.25", "models.#=1")
	g.call("GET questions/"+first.ID(), "").is(200, "name=null", "settings.audit_fraction=0.02")
	equal(t, "audit fractions", fmt.Sprint(g.project().AuditFractions), "map["+first.FamilyID()+":0.25]")
	g.call("PATCH questions/tool", `{"settings":{"audit_fraction":null}}`).is(200)

	family := g.policy("tool", selectRule, toActive...)
	second := g.ask("tool", tools(`"cat","rm","cp"`))
	equal(t, "a new list", g.verdict("tool", second, 0.9, 0.05, 0.05), "SELECT:cat v1")
	g.call("GET questions", "").is(200, "items.#=1", "items.0.question_id="+first.FamilyID())

	g.policy(first.ID(), selectRule, toActive...)
	g.call("GET questions/tool", "").is(200, "question_id="+first.FamilyID())
	g.move(family, "retire").is(200)
	g.call("PATCH questions/tool", `{"settings":{"options_vary":false}}`).is(200, "question_id="+second.ID(), "name=tool")
}

func TestQuestionSettings(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	g.ask("fraud", yesNo("Fraud?"))
	g.ask("tool", tools(`"grep","ls"`))
	g.ask("harm", `{"type":"score","instructions":"How bad?","criteria":["none","some","much"]}`)
	g.call("GET questions/fraud", "").is(200, "settings.default_action=ESCALATE", "settings.on_suspend=null", "settings.labels=null",
		"settings.review.queue_audit=true", "settings.review.deadline_days=3", "settings.shadow.share=0.1", "settings.drift=map[min_n:500 p_value:0.01 psi:0.2]")

	for _, c := range []struct{ name, settings, pointer string }{
		{"fraud", `{"target":{"kind":"risk","metric":"miss_rate","alpha":0.02,"delta":0.05},"labels":"all","on_suspend":"default",
			"default_rule":{"after_days":120,"label":false},"actions":{"high_means":"block"},
			"review":{"link_template":"https://crm.example/{external_ref}"},"shadow":{"model":"m","upstream":"openai","daily_cap":5}}`, ""},
		{"fraud", `{"target":{"alpha":0.01}}`, ""},
		{"tool", `{"default_action":"SELECT:ls","actions":{"block_options":["grep"]}}`, ""},
		{"harm", `{"actions":{"accept_below_level":1,"block_from_level":2},"default_rule":{"after_days":1,"label":0}}`, ""},
		{"fraud", `{"target":{"alpha":null}}`, "target"},
		{"fraud", `{"default_action":"accept"}`, "default_action"},
		{"fraud", `{"default_action":"SELECT:true"}`, "default_action"},
		{"tool", `{"default_action":"SELECT:rm"}`, "default_action"},
		{"fraud", `{"options_vary":true}`, "options_vary"},
		{"fraud", `{"on_suspend":"stop"}`, "on_suspend"},
		{"fraud", `{"audit_fraction":0.6}`, "audit_fraction"},
		{"fraud", `{"Window_days":1}`, "Window_days"},
		{"fraud", `{"labels":"some"}`, "labels"},
		{"fraud", `{"default_rule":{"label":"no"}}`, "default_rule/label"},
		{"tool", `{"default_rule":{"after_days":1}}`, "default_rule/label"},
		{"tool", `{"actions":{"high_means":"block"}}`, "actions/high_means"},
		{"tool", `{"actions":{"block_options":["rm"]}}`, "actions/block_options/0"},
		{"harm", `{"actions":{"block_from_level":3}}`, "actions/block_from_level"},
		{"harm", `{"actions":{"accept_below_level":2,"block_from_level":1}}`, "actions/accept_below_level"},
		{"fraud", `{"review":{"link_template":"javascript:alert(1)"}}`, "review/link_template"},
		{"fraud", `{"shadow":{"upstream":"acme-only"}}`, "shadow/upstream"},
		{"fraud", `{"cascade":{"model":"m","upstream":"zev"}}`, "cascade/upstream"}, // which has another format
		{"fraud", `{"drift":{"min_n":0}}`, "drift/min_n"},
	} {
		if r := g.call("PATCH questions/"+c.name, `{"settings":`+c.settings+`}`); c.pointer == "" {
			r.is(200)
		} else {
			r.is(422, "pointer=/settings/"+c.pointer)
		}
	}
	g.call("GET questions/fraud", "").is(200, "settings.target.alpha=0.01", "settings.target.delta=0.05", "settings.review.deadline_days=3")
}

func TestQuestionPages(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	var ids []string
	for i := range 5 {
		ids = append(ids, g.ask("q", yesNo(fmt.Sprint(i))).ID())
	}
	next := func(r reply) string { return "GET questions?limit=2&cursor=" + r.get("next_cursor") }
	r := g.call("GET questions?limit=2", "").is(200, "items.0.question_id="+ids[4], "items.0.name=q", "items.1.question_id="+ids[3])
	g.ask("q", yesNo("arrives between two pages"))
	r = g.call(next(r), "").is(200, "items.0.question_id="+ids[2], "items.1.previous_question_id="+ids[0])
	g.call(next(r), "").is(200, "items.#=1", "items.0.question_id="+ids[0], "next_cursor=null")
}
