package control_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

func TestANewWordingUnderAPinnedName(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	older := g.ask("fraud", yesNo("Fraud, perhaps?"))
	old := g.ask("fraud", yesNo("Fraud?"))
	g.call("PATCH questions/fraud", `{"settings":{"default_action":"ACCEPT","window_days":7,"actions":{"high_means":"block"}}}`).is(200)
	g.policy("fraud", acceptRule, toActive...)
	g.ask("spam", yesNo("Spam?"))
	g.ask("spam", yesNo("Is it spam?"))
	g.ask("tool", tools(`"a","b"`))
	family := g.call("PATCH questions/tool", `{"settings":{"options_vary":true}}`).is(200).get("question_id")
	g.ask("tool", tools(`"a","c"`))
	tried, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"fraud":`+yesNo("Only tried?")+`}`))
	equal(t, "reading a question", err, nil)
	g.call("POST /v1/batches/"+g.call("POST /v1/batches", `{"name":"tried"}`).get("batch_id")+"/answers", `{"question_name":"fraud","question":`+tried[0].Question.Definition()+
		`,"answers":[{"decision_id":"00000000-0000-4000-8000-000000000001","ts":"`+g.call("GET questions/spam", "").get("first_seen")+`","model_served":"m","probabilities":[0.5]}]}`).is(200)
	found, err := store.New(g.config.DB).Rewordings(t.Context())
	equal(t, "looking for rewordings", err, nil)
	equal(t, "an older wording, an import, a name with no pin and a family's new list", len(found), 0)

	changed := func(status string) (summaries []string) {
		for _, a := range g.alertsOf("question_changed") {
			if string(a.Status) == status {
				summaries = append(summaries, a.Summary)
			}
		}
		return summaries
	}
	newer := g.ask("fraud", yesNo("Is it fraud?"))
	equal(t, "the new wording's verdict", g.verdict("fraud", newer, 0), "ACCEPT question_changed")
	g.lookAtSightings(func() bool { return len(changed("open")) == 1 })
	equal(t, "the alert has the command", strings.HasSuffix(changed("open")[0], "trimset questions set "+newer.ID()+" --settings-from "+old.ID()), true)

	g.call("PATCH questions/"+older.ID(), `{"settings_from":"`+family+`"}`).is(422, "pointer=/settings_from")
	g.call("PATCH questions/"+older.ID(), `{"settings_from":"fraud","settings":{"window_days":9}}`).
		is(200, "pinned=false", "settings.actions.high_means=block", "settings.default_action=ACCEPT", "settings.window_days=9")
	equal(t, "settings bring no policy", g.verdict("fraud", older, 0), "ACCEPT question_changed")

	g.policy(newer.ID(), acceptRule, toActive...)
	g.call("GET questions/fraud", "").is(200, "question_id="+newer.ID(), "settings.default_action=ACCEPT", "settings.window_days=90")
	g.lookAtSightings(func() bool { return len(changed("resolved")) == 1 })
	equal(t, "open alerts once the pin has moved", len(changed("open")), 0)

	for _, list := range []string{"decisions?", "policies?question=fraud&", "drift-reports?", "questions/fraud/fits?"} {
		unknown := g.call("GET "+list+"model_served=zev", "").is(200, "items.#=0").get("unknown_model")
		equal(t, list+" names the models", strings.Contains(unknown, `"zev-1"`), true)
	}
	g.call("GET questions/fraud/fits?model_served=zev-1", "").is(200, "items.#=0", "unknown_model=absent")
	for _, r := range []reply{
		g.call("GET exports/decisions?model_served=zev", "").is(404),
		g.call("POST questions/fraud/rollback", `{"model_served":"zev","reason":"back"}`).is(422),
	} {
		equal(t, r.line+" names the models", strings.Contains(r.get("detail"), `"zev-1"`), true)
	}
}

func (g gateway) alertsOf(kind alert.Kind) []alert.Alert {
	g.t.Helper()
	var list struct{ Items []alert.Alert }
	equal(g.t, "reading the alerts", json.Unmarshal(g.call("GET alerts", "").is(200).Body(), &list), nil)
	return slices.DeleteFunc(list.Items, func(a alert.Alert) bool { return a.Kind != kind })
}

// lookAtSightings runs that periodic task until a condition holds.
func (g gateway) lookAtSightings(done func() bool) {
	g.t.Helper()
	defer g.work("sightings")()
	chtest.Eventually(g.t, "the alert changes", done)
}
