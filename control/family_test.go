package control_test

import (
	"fmt"
	"testing"
	"time"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// askLists stores a decision on each of n lists of options, and returns the last list's question.
func (g gateway) askLists(name, instructions string, n int) (q *wire.Question) {
	g.t.Helper()
	calls := make([]row.Call, n)
	for i := range calls {
		asked, err := wire.ParseQuestions(wire.SystemOne, fmt.Appendf(nil, `{"q":{"instructions":%q,"options":["ls","tool%d"]}}`, instructions, i))
		if err != nil {
			g.t.Fatal(err)
		}
		q = asked[0].Question
		now := time.Now().Add(time.Duration(i) * time.Microsecond)
		calls[i] = row.Call{
			Project: g.project().ID, Time: now, Format: wire.SystemOne, ModelRequested: "zev", ModelServed: "zev-1",
			Decisions: []row.Decision{{ID: wire.NewDecisionID(now), Question: q, QuestionName: name}},
		}
	}
	if err := sink.Insert(g.t.Context(), g.config.DB, calls); err != nil {
		g.t.Fatal(err)
	}
	return q
}

func TestOptionsThatVaryMakeAFamily(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	few := g.askLists("tool", "Which tool?", 19)
	g.call("GET questions/tool", "").is(200, "question_id="+few.ID())

	first := g.askLists("tool", "Which tool?", 20).FamilyID()
	g.call("GET questions/tool", "").is(200, "question_id="+first, "name=tool", "pinned=false", "settings.options_vary=true")
	g.call("GET questions", "").is(200, "items.#=1", "items.0.question_id="+first, "items.0.name=tool")

	// A list that someone has set up keeps its name.
	own := g.askLists("route", "Where to?", 1)
	g.call("PATCH questions/route", `{"settings":{"audit_fraction":0.1}}`).is(200)
	g.askLists("route", "Where to?", 20)

	// No one names the new wording, so it is the periodic task that finds it.
	reworded := g.askLists("tool", "Which tool now?", 20).FamilyID()
	g.work("sightings")
	chtest.Eventually(t, "the new wording to be one question", func() bool { return g.call("GET questions", "").get("items.#") == "22" })
	g.call("GET questions/tool", "").is(200, "question_id="+reworded, "previous_question_id="+first)
	g.call("GET questions/route", "").is(200, "question_id="+own.ID())
}
