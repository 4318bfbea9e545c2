package control_test

import (
	"fmt"
	"testing"

	"github.com/goccy/go-json"
)

func TestWhatAClientLearnsOfTheProject(t *testing.T) {
	inProjects(t, map[string]func(gateway){
		"a logged state is kept only where states are stored": func(g gateway) {
			stateOf := func() string {
				record := recordOf(fraudQuestion, "fraud", "raw_state", json.RawMessage(`{"order":7}`))
				g.logRecords(record).is(200)
				return g.call(fmt.Sprint("GET /v1/admin/decisions/", record["decision_id"]), "").is(200).get("raw_state.order")
			}
			equal(g.t, "the state by default", stateOf(), "absent")
			g.call("GET /v1/policies", "").is(200, "raw_states=absent")

			g.call("PATCH /v1/admin/project", `{"privacy":{"store_raw_state":true}}`).is(200)
			equal(g.t, "the state once asked for", stateOf(), "7")
			g.call("PATCH /v1/admin/questions/fraud", `{"settings":{"review":{"queue_escalated":true}}}`).is(200)
			g.call("GET /v1/policies", "").is(200, "raw_states.*.audits=true", "raw_states.*.escalations=false",
				"raw_states."+fraudQuestion.ID()+".escalations=true")
		},
		"a question that was never asked is named": func(g gateway) {
			g.logRecords(recordOf(fraudQuestion, "fraud")).is(200)
			about := func(question string) item { return outcomeOf(true, "external_ref", "r", "question", question) }
			g.call("POST /v1/outcomes", batchOf("outcomes", about("fraud"), about("fruad"), about("fruad"))).
				is(200, "held=3", "unknown_questions.0=fruad", "unknown_questions.1=absent")
			retried := batchOf("outcomes", outcomeOf(true, "external_ref", "r", "question", "fruad", "outcome_id", "o"))
			g.call("POST /v1/outcomes", retried).is(200, "held=1")
			g.call("POST /v1/outcomes", retried).is(200, "held=0", "unknown_questions.0=fruad")
		},
	})
}
