package sink_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDir); dir != "" {
		writeUntilKilled(dir)
	}
	chtest.Main(m)
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func question(instructions string) *wire.Question {
	raw := fmt.Appendf(nil, `{"team":{"instructions":%q,"options":["billing","sales","support"]}}`, instructions)
	return must(wire.ParseQuestions(wire.SystemOne, raw))[0].Question
}

var team = question("Which team?")

// call returns a call as a gateway with an active policy records it.
func call(ref string) row.Call {
	now := time.Now()
	return row.Call{
		Project: uuid.UUID{1}, RequestID: wire.NewDecisionID(now), Time: now, Format: wire.SystemOne,
		ModelRequested: "zev", ModelServed: "zev-1.2", LatencyMS: row.Some(1.5), ExternalRef: ref, StateHash: row.Some([32]byte{0xab}),
		Decisions: []row.Decision{{
			ID: wire.NewDecisionID(now), Question: team, QuestionName: "team", Probabilities: []float64{0.125, 0.75, 0.125},
			InputTokens: row.Some[uint32](40), OutputTokens: row.Some[uint32](1),
			Verdict: "SELECT:sales", Scalar: row.Some(0.7), GuaranteeStatus: "certified", PolicyVersion: 7,
			PolicyFingerprint: strings.Repeat("f", 71), ActionTaken: "SELECT:sales", ActionSource: "policy",
		}},
	}
}

func record(s *sink.Sink, refs ...string) {
	for _, ref := range refs {
		s.Record(new(call(ref)))
	}
}

func open(tb testing.TB, c sink.Config) *sink.Sink {
	tb.Helper()
	if c.Dir == "" {
		c.Dir = tb.TempDir()
	}
	if c.MaxBytes == 0 {
		c.MaxBytes = 1 << 30
	}
	if c.Log == nil {
		c.Log = zap.NewNop()
	}
	s := must(sink.Open(c))
	tb.Cleanup(func() { s.Close() })
	return s
}

func run(t *testing.T, s *sink.Sink) {
	t.Helper()
	var wg sync.WaitGroup
	wg.Go(func() { s.Run(t.Context()) })
	t.Cleanup(wg.Wait)
}

func drain(tb testing.TB, s *sink.Sink) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), chtest.Patience)
	defer cancel()
	if err := s.Drain(ctx); err != nil {
		tb.Fatal(err)
	}
}

// expect checks the text of one SQL value, which may be a tuple.
func expect(tb testing.TB, d *db.DB, value, from, want string) {
	tb.Helper()
	var got string
	check(d.QueryRow(tb.Context(), "SELECT toString("+value+") FROM "+from).Scan(&got))
	if got != want {
		tb.Errorf("%s FROM %s\ngot  %s\nwant %s", value, from, got, want)
	}
}

// expectRefs reads the table, where no view hides a repeat. Merges must be
// stopped for the same reason.
func expectRefs(t *testing.T, d *db.DB, want string) {
	t.Helper()
	expect(t, d, "arrayStringConcat(arraySort(groupArray(external_ref)), ' ')", "decision_rows", want)
}

func unmerged(t *testing.T, d *db.DB) *db.DB {
	t.Helper()
	check(d.Exec(t.Context(), "SYSTEM STOP MERGES decision_rows"))
	return d
}

func firstSegment(dir string) string { return must(filepath.Glob(filepath.Join(dir, "*.seg")))[0] }

// ways are the two ways of storing calls, which must give the same rows.
var ways = map[string]func(t *testing.T, d *db.DB, calls []row.Call){
	"Insert": func(t *testing.T, d *db.DB, calls []row.Call) {
		t.Helper()
		check(sink.Insert(t.Context(), d, calls))
	},
	"Record": func(t *testing.T, d *db.DB, calls []row.Call) {
		t.Helper()
		s := open(t, sink.Config{DB: d})
		for i := range calls {
			s.Record(&calls[i])
		}
		drain(t, s)
	},
}

func TestEveryColumn(t *testing.T) {
	id := func(n int) uuid.UUID { return uuid.MustParse(fmt.Sprintf("0102030%d-0506-7708-890a-0b0c0d0e0f10", n)) }
	full := call("it's")
	full.Project, full.RequestID, full.Time = id(1), id(2), time.UnixMicro(1_700_000_000_123_456)
	full.Tags, full.RawState = []row.Tag{{Key: "a", Value: "é"}, {Key: "b"}}, []byte(`{"n":1}`)
	full.Session, full.TraceID, full.SpanID, full.KeyID = "run", "ab", "cd", id(7)
	d := &full.Decisions[0]
	d.ID, d.ShadowOf, d.CachedTokens, d.CostUSD = id(3), id(4), row.Some[uint32](0), row.Some(0.25)
	d.VerdictReason, d.PolicyFingerprint, d.Audit, d.ActionTaken = "why", "print", true, "BLOCK"
	bare := row.Call{Project: id(5), Time: time.Now(), Decisions: []row.Decision{{ID: id(6), Question: team}}}

	const nullable = `request_id, question_name, format, top_option, top_probability, latency_ms, cost_usd, input_tokens,
		cached_tokens, output_tokens, verdict, verdict_reason, scalar, guarantee_status, policy_version, policy_fingerprint,
		action_taken, action_source, external_ref, left(state_hash, 4), shadow_of, session, trace_id, span_id, key_id`
	for name, store := range ways {
		t.Run(name, func(t *testing.T) {
			d := chtest.DB(t)
			store(t, d, []row.Call{full, bare})
			expect(t, d, "(project_id, decision_id, ts, question_id, family_id, type, model_requested, model_served, probabilities, audit, tags)",
				"decisions WHERE NOT refusal",
				fmt.Sprintf("('%s','%s','2023-11-14 22:13:20.123456','%s','%s','choice','zev','zev-1.2',[0.125,0.75,0.125],true,{'a':'é','b':''})",
					id(1), id(3), team.ID(), team.FamilyID()))
			expect(t, d, "("+nullable+")", "decisions WHERE NOT refusal",
				fmt.Sprintf(`('%s','team','systemone','sales',0.75,1.5,0.25,40,0,1,'SELECT:sales','why',0.7,'certified',7,'print','BLOCK','policy','it\'s','ab00','%s','run','ab','cd','%s')`, id(2), id(4), id(7)))
			expect(t, d, "("+nullable+")", "decisions WHERE refusal", "("+strings.Repeat("NULL,", 24)+"NULL)")
			expect(t, d, "groupArray((project_id, ts, request_id, external_ref, session, state))", "raw_states",
				fmt.Sprintf(`[('%s','2023-11-14 22:13:20.123456','%s','it\'s','run','{"n":1}')]`, id(1), id(2)))
			expect(t, d, "(count(), any(question_id), any(family_id), any(type), any(definition))", "questions",
				fmt.Sprintf("(2,'%s','%s','choice','%s')", team.ID(), team.FamilyID(), team.Definition()))
		})
	}
}

func TestFailedCallsReachTheirView(t *testing.T) {
	d := chtest.DB(t)
	s := open(t, sink.Config{DB: d})
	full := call("it's")
	full.Time, full.Session, full.TraceID = time.UnixMicro(1_700_000_000_123_456), "run", "ab"
	full.Tags, full.RawState = []row.Tag{{Key: "a", Value: "é"}}, []byte(`{"n":1}`)
	s.RecordFailure(&full, &row.Failure{Upstream: "default", QuestionNames: []string{"team", "spam"}, Status: 504, Reason: "deadline"})
	s.RecordFailure(new(call("")), &row.Failure{Status: 429})
	drain(t, s)
	expect(t, d, "tuple(*)", "failed_calls WHERE status = 504", fmt.Sprintf(
		`('%s','2023-11-14 22:13:20.123456','%s','default','zev',['team','spam'],504,'deadline',1.5,'it\'s','run','ab',{'a':'é'})`, full.Project, full.RequestID))
	expect(t, d, "(external_ref, session, trace_id, tags)", "failed_calls WHERE status = 429", "(NULL,NULL,NULL,{})")
	expect(t, d, "count() + (SELECT count() FROM raw_states)", "decisions", "0")
}

func TestEachCallHasItsOwnValues(t *testing.T) {
	var calls []row.Call
	for i := range 700 { // more words than a byte can number
		ref := fmt.Sprint(i)
		c := call(ref)
		c.ModelServed, c.Tags, c.Decisions[0].Question = ref, []row.Tag{{Key: ref, Value: ref}}, question("Case "+ref+"?")
		calls = append(calls, c)
	}
	calls[350].RawState = []byte(strings.Repeat("7", 32<<20))
	for name, store := range ways {
		t.Run(name, func(t *testing.T) {
			d := chtest.DB(t)
			store(t, d, calls)
			expect(t, d, "count()", `decisions JOIN questions USING question_id WHERE model_served = external_ref
				AND tags[model_served] = model_served AND position(definition, concat('Case ', model_served, '?')) > 0`, "700")
			expect(t, d, "groupArray(length(state))", "raw_states", "[33554432]")
		})
	}
}

func TestRunWaitsForTheSchema(t *testing.T) {
	d := must(db.Open(chtest.DSN(t)))
	t.Cleanup(func() { d.Close() })
	s := open(t, sink.Config{DB: d})
	record(s, "a")
	run(t, s)
	chtest.Eventually(t, "the call has waited", func() bool { return s.Stats().Age > 100*time.Millisecond })
	check(d.Migrate(t.Context()))
	record(s, "b")
	chtest.Eventually(t, "all is stored", func() bool { return s.Stats() == sink.Stats{Stored: 2} })
	expectRefs(t, d, "a b")
}

func TestLimitDropsAndCounts(t *testing.T) {
	const calls = 5000
	d := chtest.DB(t)
	s := open(t, sink.Config{DB: d, MaxBytes: 1 << 20})
	for range calls {
		record(s, "")
	}
	late := call("late")
	late.Decisions[0].Question = question(strings.Repeat("Asked first of a full spool? ", 20))
	s.Record(&late)
	drain(t, s)
	stats := s.Stats()
	if stats.Dropped == 0 || stats.Stored < 1500 || stats.Stored+stats.Dropped != calls+1 {
		t.Fatalf("got %+v for %d calls", stats, calls+1)
	}
	expect(t, d, "count()", "decisions", fmt.Sprint(stats.Stored))

	s.Record(&late)
	drain(t, s)
	expect(t, d, "count()", "questions", "2")
}

func TestDroppedDefinitionIsWrittenAgain(t *testing.T) {
	d := chtest.DB(t)
	s := open(t, sink.Config{DB: d, MaxBytes: 1 << 20})
	filler := call("filler")
	filler.RawState = []byte(strings.Repeat("1", 600<<10))
	s.Record(&filler)
	c := call("long")
	c.Decisions[0].Question = question(strings.Repeat("x", 500<<10))
	s.Record(&c)
	drain(t, s)
	expectRefs(t, d, "filler long")
	expect(t, d, "count()", "questions", "1")

	s.Record(&c)
	drain(t, s)
	expect(t, d, "count()", "questions", "2")
}

func TestRecordDoesNotAllocate(t *testing.T) {
	s, c := open(t, sink.Config{}), call("ticket 7")
	if n := testing.AllocsPerRun(1000, func() { s.Record(&c) }); n != 0 || s.Stats().Bytes == 0 {
		t.Fatalf("%v allocations a call, and %+v", n, s.Stats())
	}
}

func TestFind(t *testing.T) {
	data := t.TempDir()
	if dir, err := sink.Find(data); err == nil {
		t.Errorf("found %s in an empty folder", dir)
	}
	want := filepath.Join(data, "spool")
	check(open(t, sink.Config{Dir: want}).Close())
	if a, b := must(sink.Find(data)), must(sink.Find(want)); a != want || b != want {
		t.Errorf("got %s and %s, want %s", a, b, want)
	}
}
