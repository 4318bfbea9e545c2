package control_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// batchMember returns what a body needs to go into a batch, if there is one.
func batchMember(id string) string {
	if id == "" {
		return ""
	}
	return fmt.Sprintf(`,"batch_id":%q`, id)
}

// importInto sends a decision with a reference, and a label whose id is that reference.
func (g gateway) importInto(batchID string, q *wire.Question, ref string) {
	g.t.Helper()
	g.logInto(batchID, q, ref).is(200, "stored=1")
	g.labelInto(batchID, q, ref, ref, true).is(200, "matched=1")
}

func (g gateway) logInto(batchID string, q *wire.Question, ref string) reply {
	return g.call("POST /v1/decisions:log", fmt.Sprintf(`{"records":[{"schema":"record/1","decision_id":%q,"ts":%q,"question_id":%q,"type":"noul",`+
		`"format":"direct","model_requested":"import","model_served":"zev-1","probabilities":[0.5],"external_ref":%q}]%s}`,
		uuid.New(), time.Now().UTC().Format(time.RFC3339Nano), q.ID(), ref, batchMember(batchID)))
}

func (g gateway) labelInto(batchID string, q *wire.Question, id, ref string, label bool) reply {
	return g.call("POST /v1/outcomes", fmt.Sprintf(`{"outcomes":[{"schema":"outcome/1","outcome_id":%q,"external_ref":%q,"question":%q,`+
		`"label":%t,"source":"downstream","observed_at":%q}]%s}`, id, ref, q.ID(), label, time.Now().UTC().Format(time.RFC3339Nano), batchMember(batchID)))
}

func TestWithdrawingABatchRestoresWhatItReplaced(t *testing.T) {
	t.Parallel()
	d, ctx := chtest.DB(t), t.Context()
	g := start(t, d)
	q, key := g.ask("fraud", yesNo("Is it fraud?")), g.call("POST keys", `{"scope":"ingest"}`).is(201)
	sender := g.as(key.get("secret"))
	open := func(name string) string {
		return sender.call("POST /v1/batches", `{"name":"`+name+`"}`).is(201, "state=open", "counts=null").get("batch_id")
	}
	holds := func(want string) {
		t.Helper()
		var got string
		err := errors.Join(store.New(d).RefreshRollups(ctx), d.QueryRow(ctx, `SELECT toString((
			(SELECT arraySort(groupArray(concat(external_ref, '=', label))) FROM labeled_decisions),
			(SELECT count() FROM outcomes), (SELECT sum(decisions) FROM decisions_hourly)))`).Scan(&got))
		if err != nil || got != want {
			t.Errorf("the labels, outcomes and decisions are %s, %v; want %s", got, err, want)
		}
	}

	g.importInto("", q, "old")
	wrong := open("march")
	sender.importInto(wrong, q, "new")
	sender.labelInto(wrong, q, "correction", "old", false).is(200)
	holds("(['new=true','old=false'],3,3)")

	g.logInto(wrong, q, "another key's").is(403)
	sender.logInto(uuid.NewString(), q, "nowhere").is(404)
	sender.call("POST /v1/batches", `{"name":"a\nb"}`).is(422, "pointer=/name")
	void := open("march")
	g.call("GET batches/march", "").is(409, problem("name-taken"))
	sender.call("POST /v1/batches/"+void+"/close", "").is(200, "state=closed", "counts.outcomes=0")
	sender.logInto(void, q, "too late").is(409)
	g.call("GET batches/march", "").is(200, "batch_id="+wrong, "state=open", "counts.decisions=1", "counts.outcomes=2")
	first := g.call("GET batches?limit=1", "").is(200, "items.#=0")
	g.call("GET batches?limit=1&cursor="+first.get("next_cursor"), "").is(200, "items.0.batch_id="+wrong, "next_cursor=null")

	g.call("POST batches/march/withdraw", `{"reason":" "}`).is(422, "pointer=/reason")
	withdrawal := g.call("POST batches/march/withdraw", `{"reason":"swapped columns"}`).is(202)
	sender.labelInto(wrong, q, "late", "old", false).is(409, problem("illegal-transition"))
	finishJob(g, withdrawal)
	holds("(['old=true'],1,2)")
	var listed string
	err := d.QueryRow(ctx, `SELECT toString(groupArray((p.name, p.settings, b.name, state, decisions, outcomes, withdrawal_reason, withdrawn_at > b.created_at, b.created_at > p.created_at)))
		FROM batches AS b JOIN projects AS p USING project_id WHERE batch_id IN (?, ?) AND key_id = ?`, wrong, void, key.get("key_id")).Scan(&listed)
	equal(t, "the views", fmt.Sprint(listed, err), "[('default','{}','march','withdrawn',1,2,'swapped columns',1,1)]<nil>")
	g.call("GET audit-log", "").is(200, "items.0.action=batch.withdraw", "items.0.after.name=march", "items.0.after.key_id="+key.get("key_id"),
		"items.0.after.counts.outcomes=2", "items.0.after.withdrawal.reason=swapped columns", "items.1.action=batch.close", "items.1.key_id="+key.get("key_id"))

	// A row that lands after the withdrawal has finished is taken back too.
	jobs := &job.Runner{DB: d, Log: g.config.Log}
	var calls, rowsSeen atomic.Uint64
	batches := &batch.Service{DB: d, Jobs: jobs, Changed: func(context.Context, change.Change) error { return nil }}
	actor := change.Actor{Project: g.project().ID, KeyID: uuid.MustParse(key.get("key_id"))}
	batches.OnWithdraw = func(ctx context.Context, _ change.Actor, id uuid.UUID, name string) error {
		var rows uint64
		names, err := batches.Withdrawn(ctx, actor.Project, []uuid.UUID{id, uuid.MustParse(void), uuid.New()})
		equal(t, "the withdrawn batches", fmt.Sprint(name, names), "raced[raced]")
		err = errors.Join(err, d.QueryRow(ctx, "SELECT count() FROM outcome_rows WHERE batch_id = ?", id).Scan(&rows))
		calls.Add(1)
		rowsSeen.Add(rows)
		return err
	}
	batches.Register()
	background(t, jobs.Work)
	await := func(id int64) {
		chtest.Eventually(t, "the job succeeds", func() bool { return g.call(fmt.Sprint("GET jobs/", id), "").get("status") == "succeeded" })
	}
	raced := uuid.MustParse(open("raced"))
	var j job.Job
	err = batches.Into(ctx, actor, raced, func() (err error) {
		if j, err = batches.Withdraw(ctx, actor, "raced", batch.WithdrawRequest{Reason: "now"}); err != nil {
			return err
		}
		await(j.ID)
		return d.Exec(ctx, "INSERT INTO outcome_rows (project_id, outcome_key, batch_id) VALUES (?, 'late', ?)", actor.Project, raced)
	})
	equal(t, "the insert's error", fmt.Sprint(err), `the batch "raced" is withdrawn, and takes nothing more`)
	await(j.ID + 1)
	equal(t, "OnWithdraw's calls, by the request and two jobs, and the rows that they saw", fmt.Sprint(calls.Load(), rowsSeen.Load()), "3 1")
	holds("(['old=true'],1,2)")
}
