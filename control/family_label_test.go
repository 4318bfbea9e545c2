package control_test

import (
	"math"
	"strconv"
	"testing"

	"trimset.dev/trimset/sink/chtest"
)

func TestALabelThatWasNotOnTheList(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	selected := func(name string) item {
		return recordOf(toolQuestion, "tool", "decision_id", namedID(name), "external_ref", name, "verdict", "SELECT:a/b")
	}
	byID := func(label any, name string) item { return outcomeOf(label, "decision_id", namedID(name)) }
	byRef := func(question, name string) item { return outcomeOf("z", "external_ref", name, "question", question) }
	const columns = "external_ref, label, correct, verdict_wrong"

	g.addOutcomes(byID("z", "held")).is(200, "held=1")
	g.logRecords(selected("held"), selected("id"), selected("name"), selected("family")).is(200)
	g.addOutcomes(byID("z", "id"), byRef("tool", "name"), byRef(toolQuestion.FamilyID(), "family")).is(422, "errors.#=3")
	equal(t, "while the options are fixed", g.table("labeled_decisions", columns), "")

	g.set("tool", `"options_vary":true`)
	g.addOutcomes(byID("a/b", "id")).is(200)
	g.addOutcomes(
		changed(byID("z", "id"), "observed_at", daysAgo(0)), byRef("tool", "name"), byRef(toolQuestion.FamilyID(), "family"),
		byRef(toolQuestion.ID(), "late"), byID(1, "id"),
	).is(207, "matched=3", "held=1", "results.4.message=/outcomes/4/label must be an option")
	g.logRecords(selected("late"), changed(selected("shadow"), "role", "shadow", "shadow_of", namedID("name"), "model_served", "next")).is(200)
	equal(t, "once they vary", g.table("labeled_decisions", columns), "('family','z',false,true)\n('held','z',false,true)\n"+
		"('id','z',false,true)\n('late','z',false,true)\n('name','z',false,true)\n('shadow','z',false,true)")

	g.call("GET decisions?outcome=wrong", "").is(200, "items.#=6")
	g.call("GET decisions/"+namedID("id").String(), "").is(200, "outcome.label=z", "outcome_history.#=2")
	g.call("GET questions/tool/coverage", "").is(200, "paths.0.labeled=5")
	report := g.call("GET questions/tool/shadow", "").is(200, "labeled_pairs=1", "accuracy.primary=0", "accuracy.candidate=0")
	if loss, err := strconv.ParseFloat(report.get("log_loss.primary"), 64); err != nil || math.Abs(loss+math.Log(1e-6)) > 1e-6 {
		t.Errorf("the log loss is %v (%v), want the greatest", loss, err)
	}
}
