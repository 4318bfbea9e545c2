package control_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// allocated returns the bytes that the process allocates while do runs.
func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// pages follows a list to its end, and returns one member of each item, and the bytes of the largest page.
func (g gateway) pages(path, member string) (values []string, largest int) {
	g.t.Helper()
	for cursor := new(""); cursor != nil; {
		var list page.List[map[string]json.RawMessage]
		body := g.call("GET "+path+"&cursor="+*cursor, "").is(200).Body()
		if err := json.Unmarshal(body, &list); err != nil {
			g.t.Fatal(err)
		}
		for _, item := range list.Items {
			values = append(values, strings.Trim(string(item[member]), `"`))
		}
		cursor, largest = list.NextCursor, max(largest, len(body))
	}
	return values, largest
}

func TestLargeItemsMakeShortPages(t *testing.T) {
	const size = 900_000
	g := start(t, chtest.DB(t))
	log := &project.AuditLog{DB: g.config.DB}
	store := func(g gateway, n int) {
		var calls []row.Call
		for i := range n {
			option := fmt.Sprint(i, strings.Repeat("x", size))
			asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"tool":`+tools(`"`+option+`","b"`)+`}`))
			if err != nil {
				t.Fatal(err)
			}
			now := time.Now()
			calls = append(calls, row.Call{Project: g.project().ID, Time: now, ModelRequested: "zev", ModelServed: "zev-1", Decisions: []row.Decision{{
				ID: wire.NewDecisionID(now), Question: asked[0].Question, Probabilities: []float64{0.9, 0.1}, Verdict: "SELECT:" + option, Audit: true,
			}}})
		}
		for calls := range slices.Chunk(calls, 20) {
			if err := sink.Insert(t.Context(), g.config.DB, calls); err != nil {
				t.Fatal(err)
			}
		}
	}

	t.Run("a page does not read all of 300 wordings", func(t *testing.T) {
		chtest.Long(t)
		store(g, 300)
		for _, path := range []string{"questions", "decisions", "/v1/review/items"} {
			if bytes := allocated(func() { g.call("GET "+path+"?limit=1000", "").is(200) }); bytes > 300*size {
				t.Errorf("the first page of %s allocated %d bytes", path, bytes)
			}
		}
	})

	t.Run("every item comes once", func(t *testing.T) {
		const n = 12
		g := g.newProject("few")
		store(g, n)
		for range n {
			err := log.Record(t.Context(), change.Change{Actor: change.Actor{Project: g.project().ID}, Action: "question.update", After: strings.Repeat("x", size)})
			if err != nil {
				t.Fatal(err)
			}
		}
		for path, member := range map[string]string{"questions": "question_id", "decisions": "decision_id", "/v1/review/items": "item_id", "audit-log": "id"} {
			ids, largest := g.pages(path+"?limit=1000", member)
			equal(t, path, len(ids), n)
			equal(t, "distinct in "+path, len(slices.Compact(slices.Sorted(slices.Values(ids)))), n)
			if largest > page.MaxBytes+size {
				t.Errorf("a page of %s has %d bytes", path, largest)
			}
		}
		equal(t, "lines exported", strings.Count(string(g.call("GET exports/decisions", "").is(200).Body()), "\n"), n)
	})
}

func (g gateway) exec(statement string, args ...any) {
	g.t.Helper()
	if err := g.config.DB.Exec(g.t.Context(), statement, args...); err != nil {
		g.t.Fatal(err)
	}
}

func TestDecisionsThatShareAReference(t *testing.T) {
	g := start(t, chtest.DB(t))
	q := g.ask("fraud", yesNo("Is it fraud?"))
	g.exec(`INSERT INTO decision_rows (project_id, ts, decision_id, question_id, question_name, type, model_requested, model_served,
			probabilities, top_json, audit, external_ref)
		SELECT ?, now() - 60, generateUUIDv4(), ?, 'fraud', 'noul', 'zev', 'zev-1', [0.9], 'true', true, 'shared' FROM numbers(27000)`, g.project().ID, q.ID())
	g.exec(`INSERT INTO outcome_rows (project_id, outcome_key, external_ref, question_name, label_json, source, observed_at)
		SELECT ?, concat('i', toString(number)), 'shared', 'fraud', toString(toBool(number % 2)), 'downstream', now() - number FROM numbers(1000)`, g.project().ID)

	// A pointer for each pair of a decision and an outcome would take 216 MB.
	bytes := allocated(func() {
		g.call("GET decisions?external_ref=shared&outcome=right", "").is(200, "items.#=0")
		g.queue("state=queued").is(200, "items.#=0")
	})
	if bytes > 200e6 {
		t.Errorf("searching allocated %d bytes", bytes)
	}
	id := g.call("GET decisions?external_ref=shared&outcome=wrong", "").is(200, "items.#=100").get("items.0.decision_id")
	g.call("GET decisions/"+id, "").is(200, "outcome.outcome_id=0", "outcome_history.#=1000", "outcome_history.999.outcome_id=999", "review_state=closed")
}

func TestReviewQueueOfManyEscalations(t *testing.T) {
	g := start(t, chtest.DB(t))
	q := g.ask("fraud", yesNo("Is it fraud?"))
	g.call("PATCH questions/fraud", `{"settings":{"review":{"queue_escalated":true}}}`).is(200)
	// Most are new, so the floor that is guessed from them is too high for one step to fill a page.
	g.exec(`INSERT INTO decision_rows (project_id, ts, decision_id, question_id, type, model_requested, model_served, probabilities, top_probability, verdict, audit)
		WITH number * 7 % 1500 / 1501 AS p
		SELECT ?, now() - if(number % 3 = 0, 86400, 1), generateUUIDv4(), ?, 'noul', 'zev', 'zev-1', if(number = 1, [], [p]),
			if(number = 1, nan, greatest(p, 1 - p)), 'ESCALATE', number % 500 = 7
		FROM numbers(1500)`, g.project().ID, q.ID())
	var want []uuid.UUID
	err := g.config.DB.QueryRow(t.Context(), `
		SELECT groupArray(decision_id) FROM (
			WITH if(empty(probabilities), 1, least(probabilities[1], 1 - probabilities[1])) AS uncertainty
			SELECT decision_id FROM decision_rows WHERE verdict = 'ESCALATE'
			ORDER BY if(audit, 3 - uncertainty, uncertainty) DESC, ts, toString(decision_id) DESC)`).Scan(&want)
	if err != nil {
		t.Fatal(err)
	}
	got, _ := g.pages("/v1/review/items?limit=400", "item_id")
	equal(t, "items", len(got), 1500)
	equal(t, "in order", slices.Equal(got, uuid.UUIDs(want).Strings()), true)
}
