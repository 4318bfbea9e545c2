package control_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/wire"
)

func TestAnImportIsAttachedToTheQuestionThatLiveCallsAsk(t *testing.T) {
	t.Parallel()
	d := chtest.DB(t)
	g := start(t, d)
	made := parsed(`{"type": "choice", "instructions": {"$name": "tool"}, "options": ["shell", "search"]}`)
	live := parsed(`{"type": "choice", "instructions": "Which tool?", "options": ["search", "shell"]}`)
	open := func() string { return g.call("POST /v1/batches", `{"name":"file"}`).is(201).get("batch_id") }
	answers := func(q *wire.Question, rest ...string) string {
		for i := range rest {
			rest[i] = fmt.Sprintf(`{"decision_id":%q,"ts":%q,"model_served":"mine",%s}`, uuid.New(), time.Now().UTC().Format(time.RFC3339Nano), rest[i])
		}
		return fmt.Sprintf(`{"question":%s,"question_name":"tool","answers":[%s]}`, q.Definition(), strings.Join(rest, ","))
	}
	holds := func(want string) {
		t.Helper()
		var got string
		err := d.QueryRow(t.Context(), `SELECT toString((
			(SELECT arraySort(groupArray((question_id = ?, model_served, probabilities, top_option, label))) FROM labeled_decisions), (SELECT count() FROM decisions)))`,
			live.ID()).Scan(&got)
		if err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}

	batch := open()
	into := "POST /v1/batches/" + batch + "/answers"
	rows := answers(made, `"probabilities":[0.9,0.1],"label":"shell","outcome_id":"a"`, `"probabilities":[0.5,0.5],"external_ref":"tie"`)
	g.call(into, answers(made, `"probabilities":[0.9,0.1]`, `"probabilities":[0.9,0.1],"label":1,"outcome_id":"b"`)).is(422, "pointer=/answers/1/label")
	g.as(g.call("POST keys", `{"scope":"ingest"}`).get("secret")).call(into, rows).is(403)
	g.call(into, rows).is(200, "stored=2", "labels=1")
	g.call(into, rows).is(200)
	g.addOutcomes(item{"schema": "outcome/1", "external_ref": "tie", "question": made.ID(), "label": "search", "source": "downstream", "observed_at": daysAgo(0)}).is(200, "matched=1")
	g.call("PATCH questions/tool", `{"name":"tool"}`).is(200)
	holds("([(0,'mine',[0.5,0.5],'shell','search'),(0,'mine',[0.9,0.1],'shell','shell')],2)")

	g.call("POST /v1/decisions:log", fmt.Sprintf(`{"questions":{%q:%s},"records":[{"schema":"record/1","decision_id":%q,"ts":%q,"question_id":%[1]q,`+
		`"question_name":"tool","type":"choice","model_requested":"zev","model_served":"zev-1","probabilities":[1,0]}]}`,
		live.ID(), live.Definition(), uuid.New(), time.Now().UTC().Format(time.RFC3339Nano))).is(200)
	g.work("sightings")
	var summary string
	chtest.Eventually(t, "the alert opens", func() bool {
		summary = g.call("GET alerts?status=open", "").get("items.0.summary")
		return g.openAlerts()["import_unmatched"] != "" && strings.Contains(summary, "attach")
	})
	if !strings.HasSuffix(summary, "trimset questions attach "+made.ID()+" --to "+live.ID()+" --model 'zev-1'") {
		t.Errorf("the alert says: %s", summary)
	}

	toLive := `{"to":"` + live.ID() + `"}`
	g.call("POST questions/"+live.ID()+"/attach", `{"to":"`+made.ID()+`"}`).is(422)
	g.call("POST /v1/batches/"+open()+"/answers", answers(live, `"probabilities":[0.1,0.9]`)).is(200)
	g.call("POST questions/tool/attach", toLive).is(409) // That may be the same row.
	job := g.call("POST questions/tool/attach", `{"to":"`+live.ID()+`","model_served":"zev-1"}`).is(202).get("job_id")
	chtest.Eventually(t, "the job ends", func() bool { return g.call("GET jobs/"+job, "").get("finished_at") != "null" })
	g.call("GET jobs/"+job, "").is(200, "status=succeeded", "result.decisions=2")
	holds("([(1,'zev-1',[0.1,0.9],'shell','shell'),(1,'zev-1',[0.5,0.5],'search','search')],4)")
	g.call("GET questions/tool", "").is(200, "question_id="+live.ID())
	g.call("GET batches/"+batch, "").is(200, "counts.decisions=2")
	g.call("POST questions/"+made.ID()+"/attach", toLive).is(409)
	chtest.Eventually(t, "the alert is resolved", func() bool { return g.openAlerts()["import_unmatched"] == "" })
}
