package control_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

type item = map[string]any

func parsed(spec string) *wire.Question {
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":`+spec+`}`))
	if err != nil {
		panic(err)
	}
	return asked[0].Question
}

var (
	fraudQuestion = parsed(yesNo("Is it fraud?"))
	toolQuestion  = parsed(tools(`"a/b","é\u2028","true"`))
	levelQuestion = parsed(`{"type":"score","instructions":"How bad?","criteria":["fine","bad","awful"]}`)
)

// changed returns base with names and values in turn put over it.
func changed(base item, pairs ...any) item {
	out := maps.Clone(base)
	for i := 0; i < len(pairs); i += 2 {
		out[pairs[i].(string)] = pairs[i+1]
	}
	return out
}

func recordOf(q *wire.Question, name string, pairs ...any) item {
	now := time.Now().UTC()
	p := []float64{0.7, 0.2, 0.1}[:q.Len()]
	return changed(item{
		"schema": "record/1", "decision_id": wire.NewDecisionID(now).String(), "ts": now, "question_id": q.ID(), "question_name": name,
		"type": q.Type(), "model_requested": "zev", "model_served": "zev-1", "probabilities": p,
	}, pairs...)
}

func outcomeOf(label any, pairs ...any) item {
	return changed(item{"schema": "outcome/1", "label": label, "source": "downstream", "observed_at": "2026-01-01T00:00:00Z"}, pairs...)
}

func batchOf(member string, items ...item) string {
	body := item{member: append([]item{}, items...)}
	if member == "records" {
		body["questions"] = item{fraudQuestion.ID(): fraudQuestion, toolQuestion.ID(): toolQuestion, levelQuestion.ID(): levelQuestion}
	}
	text, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func (g gateway) logRecords(items ...item) reply {
	return g.call("POST /v1/decisions:log", batchOf("records", items...))
}

func (g gateway) reportActions(items ...item) reply {
	return g.call("POST /v1/decisions:actions", batchOf("actions", items...))
}

func (g gateway) addOutcomes(items ...item) reply {
	return g.call("POST /v1/outcomes", batchOf("outcomes", items...))
}

// table returns the project's rows of a view, sorted, one to a line.
func (g gateway) table(view, columns string) string {
	g.t.Helper()
	var text string
	query := "SELECT arrayStringConcat(arraySort(groupArray(toString(tuple(" + columns + ")))), '\n') FROM " + view + " WHERE project_id = ?"
	if err := g.config.DB.QueryRow(g.t.Context(), query, g.project().ID).Scan(&text); err != nil {
		g.t.Fatal(err)
	}
	return text
}

func TestLoggingRecords(t *testing.T) {
	g := start(t, chtest.DB(t))
	g.call("PATCH project", `{"privacy":{"tag_allowlist":["kept"]}}`).is(200)
	first := recordOf(fraudQuestion, "fraud", "tags", item{"kept": "it's", "other": "x"}, "cost_usd", 0.5, "state_hash", strings.Repeat("ab", 32))
	later := changed(first, "ts", time.Now().Add(time.Minute), "probabilities", nil, "refusal", true, "tags", nil)
	g.logRecords(first, changed(first, "cost_usd", 9)).is(200, "stored=1", "duplicates=1", "rejected=0", "errors.#=0")
	g.logRecords(changed(first, "cost_usd", 9), later).is(200, "stored=1", "duplicates=1")
	equal(t, "rows", g.table("decisions", "probabilities, refusal, tags, cost_usd, length(state_hash)"),
		"([0.7],false,{'kept':'it\\'s'},0.5,64)\n([],true,{},0.5,64)")

	good := recordOf(toolQuestion, "tool")
	bad := []struct {
		slug, member string
		record       item
	}{
		{"invalid-request", "Ts", changed(good, "Ts", "x")},
		{"invalid-request", "schema", changed(good, "schema", "record/2")},
		{"invalid-request", "decision_id", changed(good, "decision_id", uuid.Nil)},
		{"invalid-request", "ts", changed(good, "ts", "2026-01-01")},
		{"invalid-request", "model_served", changed(good, "model_served", nil)},
		{"invalid-request", "probabilities", changed(good, "probabilities", []float64{0.33, 0.33, 0.33})},
		{"invalid-request", "probabilities", changed(good, "probabilities", []float64{0.5, 0.5})},
		{"invalid-request", "probabilities", changed(good, "probabilities", []any{1, nil, 0})},
		{"invalid-request", "probabilities", changed(good, "refusal", true)},
		{"invalid-request", "type", changed(good, "type", "score")},
		{"invalid-request", "shadow_of", changed(good, "role", "shadow")},
		{"invalid-request", "tags", changed(good, "tags", item{"a b": "x"})},
		{"invalid-request", "policy_version", changed(good, "policy_version", -1)},
		{"invalid-request", "action_taken", changed(good, "action_taken", "accept")},
		{"unknown-question", "question_id", changed(good, "question_id", toolQuestion.FamilyID())},
		{"timestamp-out-of-range", "ts", changed(good, "ts", time.Now().Add(time.Hour))},
		{"timestamp-out-of-range", "ts", changed(good, "ts", time.Now().AddDate(0, 0, -401))},
		{"invalid-request", "session", changed(good, "session", strings.Repeat("é", 257))},
		{"invalid-request", "trace_id", changed(good, "trace_id", strings.ToUpper(traceID))},
		{"invalid-request", "span_id", changed(good, "span_id", strings.Repeat("0", 16))},
	}
	var records []item
	var want []string
	for i, c := range bad {
		records = append(records, c.record)
		want = append(want, fmt.Sprintf("errors.%d.pointer=/records/%[1]d/%s", i, c.member), fmt.Sprintf("errors.%d.%s", i, problem(c.slug)))
	}
	g.logRecords(append(records, good)...).is(207, append(want, "stored=1", fmt.Sprint("rejected=", len(bad)))...)
	g.logRecords(records[14], records[0]).is(422, problem("unknown-question"), "errors.#=2")

	known, _ := json.Marshal(item{"records": []item{recordOf(toolQuestion, "tool")}, "client": item{"sdk": "go", "version": "1", "dropped_since_last": 0}})
	g.call("POST /v1/decisions:log", string(known)).is(200, "stored=1")
	g.call("POST /v1/decisions:log", strings.Replace(batchOf("records", good), "How bad?", "How good?", 1)).is(422, problem("question-hash-mismatch"))
	g.call("POST /v1/decisions:log", `{"records":[`+strings.Repeat("{},", 1000)+`{}]}`).is(413, problem("too-large"))
	g.call("POST /v1/decisions:log", `{"records":[{]}`).is(400, problem("invalid-request"))
	g.call("POST /v1/decisions:log", `{"record":[]}`).is(422, "pointer=/record")
	g.logRecords().is(200, "stored=0")
}

const traceID, spanID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

func TestARecordKeepsItsSessionAndTraceAndTakesItsSendersKey(t *testing.T) {
	g := start(t, chtest.DB(t))
	key := g.call("POST keys", `{"scope":"ingest"}`).is(201)
	record := recordOf(fraudQuestion, "fraud", "session", "run é", "trace_id", traceID, "span_id", spanID, "key_id", uuid.New())
	g.as(key.get("secret")).logRecords(record).is(200, "stored=1")
	want := []string{"record.session=run é", "record.trace_id=" + traceID, "record.span_id=" + spanID, "record.key_id=" + key.get("key_id")}
	g.call(fmt.Sprint("GET decisions/", record["decision_id"]), "").is(200, want...)
	g.call("GET exports/decisions", "").is(200, want...)
}

func TestActionReports(t *testing.T) {
	g := start(t, chtest.DB(t))
	r := recordOf(fraudQuestion, "fraud", "verdict", "ACCEPT", "action_taken", "ACCEPT", "action_source", "policy", "policy_version", 3, "audit", true)
	report := item{"decision_id": r["decision_id"], "action_taken": "BLOCK", "action_source": "default", "reason": "stale_policy"}
	const columns = "verdict, action_taken, action_source, action_reason, policy_version, audit"

	g.reportActions(changed(report, "action_taken", "ESCALATE"), report, changed(report, "action_source", "me")).is(207, "stored=2", "errors.0.index=2")
	g.logRecords(r).is(200)
	equal(t, "after an early report", g.table("decisions", columns), "('ACCEPT','BLOCK','default','stale_policy',3,true)")
	g.reportActions(changed(report, "action_taken", "ESCALATE", "reason", nil, "policy_version", 4, "audit", false)).is(200)
	equal(t, "after another", g.table("decisions", columns), "('ACCEPT','ESCALATE','default',NULL,4,false)")
}

func TestOutcomes(t *testing.T) {
	g := start(t, chtest.DB(t))
	const ref = `rf'1\`
	fraud := recordOf(fraudQuestion, "fraud", "external_ref", ref)
	again := recordOf(fraudQuestion, "other key", "external_ref", ref, "decision_id", uuid.NewString(), "ts", time.Now().AddDate(0, -2, 0))
	tool := recordOf(toolQuestion, "tool", "external_ref", ref)
	shadow := recordOf(toolQuestion, "tool", "role", "shadow", "shadow_of", tool["decision_id"], "model_served", "candidate")
	late := recordOf(levelQuestion, "level", "external_ref", "late")
	g.logRecords(fraud, again, tool, shadow).is(200)
	labels := func() string { return g.table("labeled_decisions", "question_name, label, label_source, correct") }

	batch := []item{
		outcomeOf(true, "external_ref", ref, "question", "fraud", "outcome_id", "o1"),
		outcomeOf(false, "decision_id", again["decision_id"], "outcome_id", "o1"),
		outcomeOf("é\u2028", "external_ref", ref, "question", toolQuestion.FamilyID()),
		outcomeOf(true, "decision_id", tool["decision_id"]),
		outcomeOf("yes", "external_ref", "none yet", "question", "fraud"),
		outcomeOf(true, "decision_id", fraud["decision_id"], "external_ref", ref),
		outcomeOf(0, "external_ref", "late", "question", "level", "source", "rule"),
		outcomeOf(7, "decision_id", late["decision_id"]),
	}
	want := []string{"matched=2", "held=2", "rejected=3", "results.0.decision_ids.#=2", "results.3.message=/outcomes/3/label must be one of the question's options: \"a/b\", \"é\u2028\", \"true\""}
	for i, status := range strings.Fields("matched duplicate matched rejected rejected rejected held held") {
		want = append(want, fmt.Sprintf("results.%d.status=%s", i, status))
	}
	g.call("POST /v1/outcomes?dry_run=true", batchOf("outcomes", batch...)).is(207, want...)
	equal(t, "labels after a dry run", labels(), "")
	g.addOutcomes(batch...).is(207, want...)
	g.addOutcomes(batch[0]).is(200, "results.0.status=duplicate")
	g.addOutcomes(changed(batch[0], "observed_at", time.Now().AddDate(2, 0, 0))).is(422, "pointer=/outcomes/0/observed_at")
	g.call("POST /v1/outcomes?dry_run=true", batchOf("outcomes", outcomeOf(1, "external_ref", ref, "question", "fruad"))).is(200, "held=1")
	g.addOutcomes(batch[3]).is(422, "errors.0.pointer=/outcomes/0/label")

	g.logRecords(late).is(200)
	g.addOutcomes(
		outcomeOf(false, "decision_id", again["decision_id"], "source", "human_review", "observed_at", "2026-01-01T02:00:01+02:00"),
		outcomeOf(false, "decision_id", fraud["decision_id"], "source", "rule", "observed_at", "2026-06-01T00:00:00Z"),
	).is(200, "matched=2")
	equal(t, "labels", labels(), "('fraud','true','downstream',true)\n('level','0','rule',true)\n('other key','false','human_review',false)\n"+
		"('tool','é\u2028','downstream',false)\n('tool','é\u2028','downstream',false)")
	equal(t, "history", strings.Count(g.table("outcomes", "label"), "\n")+1, 6)
}

func TestWhetherAVerdictWasWrong(t *testing.T) {
	g := start(t, chtest.DB(t))
	g.logRecords(recordOf(fraudQuestion, "fraud"), recordOf(levelQuestion, "level")).is(200)
	fingerprint := func(question, rule string) string {
		return g.call("GET policies/"+g.policy(question, rule), "").get("policy.fingerprint")
	}
	acceptsNo := fingerprint("fraud", acceptRule)
	acceptsYes := fingerprint("fraud", strings.Replace(acceptRule, `"lt"`, `"ge"`, 1))
	blocksAwful := fingerprint("level", `{"id":"block","action":"BLOCK","scalar":{"tail_ge":2},"op":"ge","threshold":0.5}`)

	var records, outcomes []item
	var want []string
	for i, c := range []struct {
		q                  *wire.Question
		policy             any
		verdict            string
		label, wantedValue any
	}{
		{fraudQuestion, acceptsNo, "ACCEPT", true, true},
		{fraudQuestion, acceptsYes, "ACCEPT", true, false},
		{fraudQuestion, acceptsNo, "ESCALATE", true, "NULL"},
		{fraudQuestion, nil, "BLOCK", true, "NULL"},
		{levelQuestion, blocksAwful, "BLOCK", 1, true},
		{levelQuestion, blocksAwful, "BLOCK", 2, false},
		{toolQuestion, nil, "SELECT:a/b", "a/b", false},
		{toolQuestion, nil, "BLOCK", "true", true},
	} {
		r := recordOf(c.q, fmt.Sprint(i), "verdict", c.verdict, "policy_fingerprint", c.policy)
		records, outcomes = append(records, r), append(outcomes, outcomeOf(c.label, "decision_id", r["decision_id"]))
		want = append(want, fmt.Sprintf("('%d',%v)", i, c.wantedValue))
	}
	g.logRecords(records...).is(200)
	g.addOutcomes(outcomes...).is(200)
	equal(t, "verdict_wrong", g.table("labeled_decisions", "question_name, verdict_wrong"), strings.Join(want, "\n"))
}

// TestOrderDoesNotMatter sends one history to several projects: once in order,
// and then shuffled, repeated and concurrent, with rollups refreshed on the way.
func TestOrderDoesNotMatter(t *testing.T) {
	first := start(t, chtest.DB(t))
	random := rand.New(rand.NewPCG(3, 7))
	records, outcomes, reports := drawHistory(random)
	views := func(g gateway) []string {
		if err := store.New(g.config.DB).RefreshRollups(t.Context()); err != nil {
			t.Fatal(err)
		}
		return []string{
			g.table("decisions", "* EXCEPT (project_id, key_id)"), g.table("labeled_decisions", "* EXCEPT (project_id, key_id)"),
			g.table("outcomes", "* EXCEPT (project_id, received_at)"), g.table("decisions_hourly", "* EXCEPT (project_id)"),
		}
	}
	first.logRecords(records...).is(200)
	first.addOutcomes(outcomes...).is(200, "held=0")
	first.reportActions(reports...).is(200)
	want := views(first)

	for round := range 3 {
		g := first.newProject(fmt.Sprint("round-", round))
		var sends []func()
		for _, batch := range scatter(random, records) {
			sends = append(sends, func() { g.logRecords(batch...).is(200) })
		}
		for _, batch := range scatter(random, outcomes) {
			sends = append(sends, func() { g.addOutcomes(batch...).is(200) })
		}
		sends = append(sends, func() { _ = store.New(g.config.DB).RefreshRollups(t.Context()) }, func() {
			for _, batch := range [][]item{reports[:10], reports[:30], reports[20:]} { // in order for each decision
				g.reportActions(batch...).is(200)
			}
		})
		order := random.Perm(len(sends))
		together(4, func(worker int) {
			for i := worker; i < len(order); i += 4 {
				sends[order[i]]()
			}
		})
		for i, got := range views(g) {
			if got != want[i] || got == "" {
				t.Errorf("round %d, view %d:\n%.2000s\nwant\n%.2000s", round, i, got, want[i])
			}
		}
	}
}

func drawHistory(random *rand.Rand) (records, outcomes, reports []item) {
	base := time.Now().Add(-3 * time.Hour).Truncate(time.Second)
	for i := range 40 {
		q, name := []*wire.Question{fraudQuestion, toolQuestion, levelQuestion}[i%3], fmt.Sprint("q", i%3)
		ts := base.Add(time.Duration(random.IntN(7200)) * time.Second)
		id := []uuid.UUID{wire.NewDecisionID(ts), wire.NewDecisionID(base), uuid.New()}[random.IntN(3)]
		ref := fmt.Sprint("ref", random.IntN(10))
		records = append(records, recordOf(q, name, "decision_id", id, "ts", ts, "external_ref", ref, "verdict", "ESCALATE", "cost_usd", 0.25))
		for range random.IntN(3) {
			label := q.Label(random.IntN(q.Len()))
			if q == fraudQuestion {
				label = wire.BoolLabel(random.IntN(2) == 0)
			}
			o := outcomeOf(label, "outcome_id", uuid.NewString(), "observed_at", base.Add(time.Duration(random.IntN(2))*time.Hour),
				"source", []string{"rule", "downstream", "human_review"}[random.IntN(3)])
			outcomes = append(outcomes, []item{changed(o, "decision_id", id), changed(o, "external_ref", ref, "question", name)}[random.IntN(2)])
		}
	}
	for range 60 {
		action := []string{"ACCEPT", "BLOCK", "ESCALATE"}[random.IntN(3)]
		reports = append(reports, item{"decision_id": records[random.IntN(len(records))]["decision_id"], "action_taken": action, "action_source": "default"})
	}
	return records, outcomes, reports
}

// scatter deals each item into one or two of four batches.
func scatter(random *rand.Rand, items []item) [][]item {
	batches := make([][]item, 4)
	for _, i := range random.Perm(len(items)) {
		for range 1 + random.IntN(2) {
			b := random.IntN(len(batches))
			batches[b] = append(batches[b], items[i])
		}
	}
	return batches
}
