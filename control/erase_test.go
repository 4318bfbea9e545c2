package control_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
	"trimset.dev/trimset/wire"
)

// An estate is a project with data of any age, put straight into the tables.
type estate struct {
	gateway
	id uuid.UUID
}

func (g gateway) estate(t *testing.T, name string) estate {
	t.Helper()
	g.t = t
	g = g.newProject(name)
	return estate{g, g.project().ID}
}

func (e estate) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func daysAgo(n int) time.Time { return time.Now().AddDate(0, 0, -n) }

// namedID is the id of the decision that a test calls name.
func namedID(name string) (id uuid.UUID) {
	copy(id[:], name)
	return id
}

// decided returns a call with a raw state, on a question of its own.
func (e estate) decided(name, ref string, ts time.Time) row.Call {
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":`+yesNo(name)+`}`))
	e.must(err)
	return row.Call{
		Project: e.id, RequestID: namedID(name), Time: ts, ModelRequested: "zev", ModelServed: "zev-1", ExternalRef: ref, RawState: []byte(name),
		Decisions: []row.Decision{{ID: namedID(name), Question: asked[0].Question, QuestionName: "q", Audit: name == "audited"}},
	}
}

func (e estate) store(calls ...row.Call) { e.must(sink.Insert(e.t.Context(), e.config.DB, calls)) }

func inSession(session string, c row.Call) row.Call {
	c.Session = session
	return c
}

// fail stores a failed call, whose reason is its name.
func (e estate) fail(name, ref, session string, ts time.Time) {
	e.must(e.config.DB.Exec(e.t.Context(), `INSERT INTO failed_call_rows (project_id, ts, request_id, reason, external_ref, session)
		VALUES (?, toDateTime(?), ?, ?, ?, ?)`, e.id, ts.Unix(), namedID(name), name, ref, session))
}

// attach stores outcomes by reference, and an outcome and an action report for each of some decisions.
func (e estate) attach(at time.Time, refs []string, names ...string) {
	var ids []uuid.UUID
	for _, name := range names {
		ids = append(ids, namedID(name))
	}
	const id = "toUUID(arrayJoin(CAST(?, 'Array(String)')))"
	d, ctx := e.config.DB, e.t.Context()
	e.must(d.Exec(ctx, `INSERT INTO outcome_rows (project_id, outcome_key, external_ref, question_name, observed_at, received_at)
		SELECT ?, arrayJoin(CAST(?, 'Array(String)')) AS ref, ref, 'q', toDateTime(?) AS at, at`, e.id, refs, at.Unix()))
	e.must(d.Exec(ctx, `INSERT INTO outcome_rows (project_id, decision_id, outcome_key, observed_at, received_at)
		SELECT ?, `+id+` AS id, toString(id), toDateTime(?) AS at, at`, e.id, ids, at.Unix()))
	e.must(d.Exec(ctx, "INSERT INTO action_rows (project_id, decision_id, received_at) SELECT ?, "+id+", toDateTime(?)", e.id, ids, at.Unix()))
}

// holds checks what tables have, given as "table: name name".
func (e estate) holds(wants ...string) {
	e.t.Helper()
	const name = "replaceAll(unhex(replaceAll(toString(decision_id), '-', '')), char(0), '')"
	columns := map[string]string{
		"outcome_rows": "concat(external_ref, " + name + ")", "raw_states": "state", "failed_call_rows": "toString(reason)",
		"question_rows": "JSONExtractString(definition, 'instructions')", "question_sightings": "toString(question_name)",
	}
	for _, want := range wants {
		table, _, _ := strings.Cut(want, ":")
		column, ok := columns[table]
		if !ok {
			column = name
		}
		var got []string
		e.must(e.config.DB.QueryRow(e.t.Context(), "SELECT arraySort(groupUniqArray("+column+")) FROM "+table+" WHERE project_id = ?", e.id).Scan(&got))
		equal(e.t, "rows", strings.Join(append([]string{table + ":"}, got...), " "), want)
	}
}

func (e estate) erase(body string, deleted int) {
	e.t.Helper()
	location := string(e.call("POST deletions", body).is(202, "kind=deletion", "job_id=1", "result=null").Header.Peek("Location"))
	chtest.Eventually(e.t, "the deletion ends", func() bool { return e.call("GET "+location, "").get("finished_at") != "null" })
	e.call("GET "+location, "").is(200, "status=succeeded", "error=null", fmt.Sprint("result.deleted=", deleted))
}

// spool returns a sink that holds calls and has not delivered them.
func (e estate) spool(dir string, calls ...row.Call) *sink.Sink {
	s, err := sink.Open(sink.Config{Dir: dir, MaxBytes: 1 << 20, DB: e.config.DB, Secret: e.config.Secret, Log: zap.NewNop()})
	e.must(err)
	e.t.Cleanup(func() { s.Close() })
	for i := range calls {
		s.Record(&calls[i])
	}
	return s
}

// counted returns the decisions in the rollups, once those are fresh.
func (e estate) counted() (n uint64) {
	e.t.Helper()
	e.must(store.New(e.config.DB).RefreshRollups(e.t.Context()))
	e.must(e.config.DB.QueryRow(e.t.Context(), "SELECT sum(decisions) FROM decisions_hourly WHERE project_id = ?", e.id).Scan(&n))
	return n
}

// afterExec is a connection that calls then after each statement with a prefix.
type afterExec struct {
	driver.Conn
	prefix string
	then   func()
}

func (c afterExec) Exec(ctx context.Context, query string, args ...any) error {
	if strings.HasPrefix(query, c.prefix) {
		defer c.then()
	}
	return c.Conn.Exec(ctx, query, args...)
}

func TestDeletion(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	for _, table := range tombstone.Tables() { // so as not to wait for replaced parts
		equal(t, "error", g.config.DB.Exec(t.Context(), "ALTER TABLE "+table+" MODIFY SETTING old_parts_lifetime = 0"), nil)
	}
	g.work()
	fill := func(t *testing.T, name string) estate {
		t.Helper()
		e := g.estate(t, name)
		e.store(e.decided("a", "ann", daysAgo(5)), e.decided("b", "ann", daysAgo(3)), e.decided("c", "cy", daysAgo(3)), e.decided("d", "", daysAgo(1)))
		e.attach(daysAgo(1), []string{"ann", "cy", "held"}, "a", "b", "d")
		e.fail("f", "ann", "", daysAgo(5))
		e.fail("g", "cy", "errand", daysAgo(3))
		return e
	}
	bystander := fill(t, "bystander")

	// The cases mostly wait, so they run at once, whatever the number of cores.
	cases := []func(t *testing.T){
		func(t *testing.T) {
			t.Helper()
			e := fill(t, "reference")
			e.store(e.decided("ahead", "ann", time.Now().Add(time.Minute)))
			dir := t.TempDir()
			late := e.spool(dir, e.decided("late", "ann", time.Now()), e.decided("kept", "cy", time.Now()))
			refused := fmt.Sprintf(`{"record":%q}`+"\n", base64Of(e.decided("refused", "cy", time.Now())))
			path := filepath.Join(dir, "refused.jsonl")
			unreadable := fmt.Sprintf(`{"time":%q,"record":""}`+"\n", time.Now().Add(time.Minute).Format(time.RFC3339))
			e.must(os.WriteFile(path, fmt.Appendf([]byte(refused+unreadable), `{"record":%q}`+"\n", base64Of(e.decided("refused", "ann", time.Now()))), 0o600))

			e.erase(`{"external_ref":"ann"}`, 3)
			e.holds("decision_rows: c d", "decision_refs: c", "decision_strays: c d", "action_rows: d", "outcome_rows: cy d held", "failed_call_rows: g")
			late.Record(new(e.decided("new", "ann", time.Now())))
			e.must(late.Drain(t.Context()))
			e.holds("decision_rows: c d kept new")
			left, _ := os.ReadFile(path)
			equal(t, "refused rows", string(left), refused)
			equal(t, "another secret", tombstone.NewGuard(e.config.DB, "other").CheckSecret(t.Context()), tombstone.ErrSecret)
		},
		func(t *testing.T) {
			t.Helper()
			e := fill(t, "session")
			e.store(inSession("errand", e.decided("s", "held", daysAgo(2))), inSession("errand", e.decided("t", "cy", daysAgo(2))),
				inSession("other", e.decided("u", "errand", daysAgo(2))))
			e.fail("g", "unanswered", "errand", daysAgo(2))
			e.attach(daysAgo(1), []string{"unanswered"}, "s")
			late := e.spool(t.TempDir(), inSession("errand", e.decided("late", "", time.Now())), e.decided("kept", "errand", time.Now()))
			late.RecordFailure(new(inSession("errand", e.decided("late", "", time.Now()))), &row.Failure{Reason: "late"})
			logged := recordOf(fraudQuestion, "fraud", "session", "errand", "ts", daysAgo(1))

			e.erase(`{"session":"errand"}`, 2)
			late.Record(new(inSession("errand", e.decided("new", "", time.Now()))))
			e.must(late.Drain(t.Context()))
			e.logRecords(logged).is(200, "stored=0")
			// The outcome for cy stays, because it labels c too.
			e.holds("decision_rows: a b c d kept new u", "raw_states: a b c d kept new u", "decision_refs: a b c kept u",
				"action_rows: a b d", "outcome_rows: a ann b cy d", "failed_call_rows: f")
			var kept string
			e.must(e.config.DB.QueryRow(t.Context(), `SELECT toString(groupArray(text)) FROM (SELECT body AS text FROM documents
				UNION ALL SELECT command FROM system.mutations WHERE database = currentDatabase()) WHERE text LIKE '%errand%'`).Scan(&kept))
			equal(t, "documents and mutations that name it", kept, "[]")
			audit := string(e.call("GET audit-log", "").is(200, "items.0.action=deletion.create").Body())
			equal(t, "the audit log has a hash and no name", strings.Contains(audit, "session_hash") && !strings.Contains(audit, "errand"), true)
		},
		func(t *testing.T) {
			t.Helper()
			e := fill(t, "range")
			e.erase(fmt.Sprintf(`{"from":%q,"to":%q}`, daysAgo(4).Format(time.RFC3339), daysAgo(2).Format(time.RFC3339)), 2)
			e.holds("decision_rows: a d", "decision_refs: a", "decision_strays: a d", "raw_states: a d", "action_rows: a d", "outcome_rows: a ann d held", "failed_call_rows: f")
		},
		func(t *testing.T) {
			t.Helper()
			e := fill(t, "whole")
			late := e.spool(t.TempDir(), e.decided("late", "", time.Now()))
			e.erase(`{"all_project_data":true}`, 4)
			e.must(late.Drain(t.Context()))
			for _, table := range tombstone.Tables() {
				e.holds(table + ":")
			}
			e.call("GET keys", "").is(200, "items.#=1")
		},
		func(t *testing.T) {
			t.Helper()
			e := g.estate(t, "meanwhile")
			guard, c := tombstone.NewGuard(e.config.DB, e.config.Secret), e.decided("raced", "ann", time.Now())
			e.must(guard.Insert(t.Context(), e.id, func(gone tombstone.Filter) error {
				equal(t, "covered at first", gone.Covers(&c), false)
				e.store(c, e.decided("kept", "cy", time.Now()))
				other := tombstone.NewGuard(e.config.DB, e.config.Secret)
				return other.Add(t.Context(), other.ForReference(e.id, "ann"))
			}))
			e.holds("decision_rows: kept", "raw_states: kept")
		},
		func(t *testing.T) {
			t.Helper()
			e := g.estate(t, "repeated")
			e.store(e.decided("a", "ann", daysAgo(5)), inSession("errand", e.decided("b", "", daysAgo(3))), e.decided("kept", "cy", daysAgo(3)))
			equal(t, "counted at first", e.counted(), 3)
			// The first tries end between the removal of the rows and the recount.
			guard := tombstone.NewGuard(e.config.DB, e.config.Secret)
			for _, first := range []tombstone.Tombstone{guard.ForReference(e.id, "ann"), guard.ForSession(e.id, "errand")} {
				ctx, cancel := context.WithCancel(t.Context())
				cut := *e.config.DB
				cut.Conn = afterExec{cut.Conn, "ALTER TABLE decision_rows", cancel}
				_, err := tombstone.NewGuard(&cut, e.config.Secret).Sweep(ctx, first)
				equal(t, "the first try was cancelled", errors.Is(err, context.Canceled), true)
			}
			equal(t, "counted meanwhile", e.counted(), 3)
			for _, second := range []tombstone.Tombstone{guard.ForReference(e.id, "ann"), guard.ForSession(e.id, "errand")} {
				found, err := guard.Sweep(t.Context(), second)
				e.must(err)
				equal(t, "the second try found rows", found, false)
			}
			equal(t, "counted at last", e.counted(), 1)
		},
		func(t *testing.T) {
			t.Helper()
			labelsAfter(g.estate(t, "reused"), `{"external_ref":"ann"}`)
		},
		func(t *testing.T) {
			t.Helper()
			labelsAfter(g.estate(t, "wiped"), `{"all_project_data":true}`)
		},
		func(t *testing.T) {
			t.Helper()
			e, long := g.estate(t, "long"), strings.Repeat("s", wire.MaxSessionLen+1)
			e.store(inSession(fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(long))), e.decided("hashed", "", daysAgo(1))),
				inSession(long[1:], e.decided("kept", "", daysAgo(1))))
			e.call("GET decisions?session="+long, "").is(200, "items.#=1", "items.0.decision_id="+namedID("hashed").String())
			e.call("GET decisions?session="+long[1:], "").is(200, "items.#=1", "items.0.decision_id="+namedID("kept").String())
			e.erase(`{"session":"`+long+`"}`, 1)
			e.holds("decision_rows: kept")
		},
		func(t *testing.T) {
			t.Helper()
			e := g.estate(t, "refused")
			e.call("PATCH project", `{"retention_days":100,"unlabeled_retention_days":50}`).is(200)
			line := func(record string, age int) string {
				return fmt.Sprintf(`{"time":%q,"record":%q}`+"\n", daysAgo(age).Format(time.RFC3339), record)
			}
			call := func(age int, state string) string {
				c := e.decided("refused", "", daysAgo(age))
				c.RawState = []byte(state)
				return line(base64Of(c), 0)
			}
			kept := call(40, "") + call(20, "raw") + line("", 40)
			dir := t.TempDir()
			path := filepath.Join(dir, "refused.jsonl")
			e.must(os.WriteFile(path, []byte(call(60, "")+call(40, "raw")+line("", 60)+kept+`{"torn`), 0o600))
			s, err := sink.Open(sink.Config{Dir: dir, MaxBytes: 1 << 20, DB: e.config.DB, Retentions: e.Retentions, Log: zap.NewNop()})
			e.must(err)
			e.must(errors.Join(s.Drain(t.Context()), s.Close()))
			left, _ := os.ReadFile(path)
			equal(t, "refused rows", string(left), kept)
		},
	}
	last := len(cases) - 1
	t.Run("refused rows expire", cases[last]) // before any deletion, which takes the lines that cannot be read
	names := []string{
		"reference", "session", "range", "whole", "during an insert", "cancelled and repeated", "labels after a reference", "labels after a wipe", "long session",
	}
	together(last, func(i int) {
		t.Run(names[i], cases[i])
	})
	bystander.holds("decision_rows: a b c d", "outcome_rows: a ann b cy d held", "raw_states: a b c d", "question_rows: a b c d", "failed_call_rows: f g")
	bystander.call("GET jobs/1", "").is(404, problem("not-found"))
	bystander.call("GET jobs/one", "").is(404, problem("not-found"))

	for _, body := range []string{
		`{}`, `{"external_ref":""}`, `{"session":""}`, `{"session":"a","external_ref":"a"}`, `{"all_project_data":false}`, `{"external_ref":"a","all_project_data":true}`,
		`{"from":"2026-01-01T00:00:00Z"}`, `{"from":"yesterday","to":"2026-01-01T00:00:00Z"}`,
		`{"from":"2026-01-02T00:00:00Z","to":"2026-01-01T00:00:00Z"}`,
	} {
		bystander.call("POST deletions", body).is(422, problem("invalid-request"))
	}
}

// labelsAfter sends outcomes that were observed before a deletion of the reference ann.
func labelsAfter(e estate, deletion string) {
	e.t.Helper()
	d, ctx := e.config.DB, e.t.Context()
	byRef := outcomeOf(true, "external_ref", "ann", "question", "q", "observed_at", daysAgo(7))
	byID := func(id uuid.UUID) item { return outcomeOf(true, "decision_id", id, "observed_at", daysAgo(7)) }
	e.store(e.decided("old", "ann", daysAgo(9)))
	e.erase(deletion, 1)

	refusal := e.addOutcomes(byRef).is(422, "errors.0.pointer=/outcomes/0/external_ref")
	equal(e.t, "the refusal names the deletion", strings.Contains(refusal.get("detail"), "deletion"), true)
	e.holds("outcome_rows:")

	// The outcome overtakes its decision.
	together(2, func(i int) {
		if i == 0 {
			e.addOutcomes(byRef).is(200, "matched=1")
			return
		}
		time.Sleep(200 * time.Millisecond)
		e.store(e.decided("new", "ann", time.Now()))
	})
	e.addOutcomes(byRef, byID(namedID("new")), byID(uuid.Must(uuid.NewV7()))).is(200, "matched=2", "held=1")

	// A restore sweeps again.
	graves, err := db.DecodeAll[tombstone.Tombstone](d.List(ctx, tombstone.Kind, e.id))
	e.must(err)
	guard := tombstone.NewGuard(d, e.config.Secret)
	expect := func(want uint64) {
		e.t.Helper()
		_, err := guard.Sweep(ctx, graves[0])
		var n uint64
		e.must(errors.Join(err, d.QueryRow(ctx, "SELECT count() FROM outcome_rows WHERE project_id = ?", e.id).Scan(&n)))
		equal(e.t, "outcomes after a sweep", n, want)
	}
	expect(4)

	// This one was on its way when the next deletion was asked for, and has no newer decision.
	graves[0].At = time.Now()
	e.must(store.New(d).AddOutcomes(ctx, e.id, []store.NewOutcome{{Address: store.Address{Ref: "ann"}, Label: wire.StringLabel("late"), ObservedAt: daysAgo(7)}}))
	if graves[0].Whole() {
		expect(0)
	} else {
		expect(1) // the held one has no reference
	}
}

func base64Of(c row.Call) string { return base64.StdEncoding.EncodeToString(row.AppendCall(nil, &c)) }

func TestRetention(t *testing.T) {
	t.Parallel()
	g := start(t, chtest.DB(t))
	e := g.estate(t, "aging")
	e.call("PATCH project", `{"retention_days":100,"unlabeled_retention_days":20,"privacy":{"raw_state_retention_days":5}}`).is(200)
	e.store(e.decided("expired", "old", daysAgo(102)), e.decided("plain", "p", daysAgo(50)), e.decided("audited", "", daysAgo(50)),
		e.decided("byid", "", daysAgo(50)), e.decided("byref", "ref", daysAgo(50)), e.decided("week", "", daysAgo(7)), e.decided("young", "", daysAgo(1)))
	e.attach(daysAgo(40), []string{"ref", "lost"}, "byid", "orphan")
	e.fail("old", "", "", daysAgo(22))
	e.fail("week", "", "", daysAgo(7))
	e.attach(daysAgo(10), []string{"old", "held"}, "expired", "early")

	value := func(query string) (v string) {
		e.must(e.config.DB.QueryRow(t.Context(), query).Scan(&v))
		return v
	}
	// retain runs the task, which is over when its next run is hours away.
	retain := func() (mutations string) {
		e.must(e.config.DB.Exec(t.Context(), `INSERT INTO documents (kind, id, version, body)
			SELECT 'periodic_task', 'retention', max(version) + 1, '{}' FROM documents WHERE id = 'retention'`))
		defer g.work("retention")()
		chtest.Eventually(e.t, "retention has run", func() bool {
			return value(`SELECT toString(parseDateTimeBestEffortOrZero(JSONExtractString(argMax(body, version), 'lease', 'until')) > now() + 3600)
				FROM documents WHERE id = 'retention'`) == "1"
		})
		return value("SELECT toString(count()) FROM system.mutations WHERE database = currentDatabase() AND table NOT LIKE 'rollup%'")
	}
	mutations := retain()
	e.holds("decision_rows: audited byid byref week young", "decision_strays: audited byid byref week young", "decision_refs: byref",
		"raw_states: young", "failed_call_rows: week", "outcome_rows: byid early held ref", "action_rows: byid early", "question_rows: audited byid byref week young")
	equal(t, "mutations after a run with nothing to do", retain(), mutations)
}
