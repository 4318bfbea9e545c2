package control_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// nthDecision is the id of the decision numbered n. Ids differ in both halves.
func nthDecision(n string) string {
	return fmt.Sprintf("toUUID(hex(MD5(toString(%s))))", n)
}

// seedDecisions stores n decisions of 2026-03-01, seven to a second, with
// reports and outcomes of every kind. Each tenth is a shadow of an earlier one.
func (g gateway) seedDecisions(q *wire.Question, n int) {
	g.t.Helper()
	id := nthDecision("number")
	for _, insert := range []string{
		`decision_rows (project_id, ts, decision_id, request_id, question_id, question_name, type, model_requested, model_served,
			probabilities, top_json, latency_ms, cost_usd, scalar, verdict, external_ref, tag_keys, tag_values, session, trace_id, shadow_of)
		SELECT $1, toDateTime(1772366400 + intDiv(number, 7)), ` + id + `, ` + nthDecision("-1 - intDiv(number, 2)") + `, $2, 'fraud', 'noul', 'zev',
			['zev-1', 'zev-2'][1 + number % 2], if(number % 11 = 0, [], [number % 10 / 10]), if(number % 11 = 0, '', toString(toBool(number % 10 >= 5))),
			number, nan, nan, ['ACCEPT', 'ESCALATE', ''][1 + number % 3], if(number % 10 = 9, '', concat('order''', toString(intDiv(number, 2)))),
			['n', 'by'], [toString(number), concat('a=''', toString(number % 2))], ['', 'run''1', 'run 2'][1 + number % 3],
			if(number % 5 = 0, '` + traceID + `', ''), if(number % 10 = 9, ` + nthDecision("number - 9") + `, defaultValueOfTypeName('UUID'))
		FROM numbers($3)`,
		`action_rows (project_id, decision_id, action_taken, action_source, policy_version, audit)
		SELECT $1, ` + id + `, 'BLOCK', 'policy', 3, 1 - number % 3 FROM numbers($3) WHERE number % 4 = 0`,
		`outcome_rows (project_id, outcome_key, decision_id, label_json, source, observed_at)
		SELECT $1, concat('ia', toString(number)), ` + id + `, ['true', 'false', '"unfit"'][1 + number % 3],
			if(number % 4 = 0, 'rule', 'human_review'), toDateTime(1772366400 + 7200) FROM numbers($3) WHERE number % 5 < 2`,
		`outcome_rows (project_id, outcome_key, external_ref, question_name, label_json, source, observed_at)
		SELECT $1, concat('ib', toString(number)), concat('order''', toString(number)), if(number % 9 = 6, 'other', 'fraud'), 'false',
			'downstream', toDateTime(1772366400 + 3600) FROM numbers(intDiv($3, 2)) WHERE number % 3 = 0`,
	} {
		if err := g.config.DB.Exec(g.t.Context(), "INSERT INTO "+insert, g.project().ID, q.ID(), n); err != nil {
			g.t.Fatal(err)
		}
	}
}

// viewed returns an expression of the project's decisions in the view, newest first.
func (g gateway) viewed(expression, where string) string {
	g.t.Helper()
	var text string
	err := g.config.DB.QueryRow(g.t.Context(), `
		SELECT arrayStringConcat(groupArray(x), ' ') FROM (
			SELECT toString(`+expression+`) AS x FROM decisions
			LEFT JOIN (SELECT decision_id, toNullable(label) AS label, correct FROM labeled_decisions WHERE project_id = $1) AS l USING (decision_id)
			WHERE project_id = $1 AND `+where+` ORDER BY ts DESC, decision_id DESC)`, g.project().ID).Scan(&text)
	if err != nil || text == "" {
		g.t.Fatalf("viewing %s: nothing, or %v", where, err)
	}
	return text
}

// overTCP serves the API on a port of its own, and returns the reply to a GET.
func (g gateway) overTCP(path string) *http.Response {
	g.t.Helper()
	listener, err := new(net.ListenConfig).Listen(g.t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		g.t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- fasthttp.Serve(listener, g.handler) }()
	g.t.Cleanup(func() {
		if err := errors.Join(listener.Close(), <-served); err != nil {
			g.t.Error(err)
		}
	})
	request, err := http.NewRequestWithContext(g.t.Context(), http.MethodGet, "http://"+listener.Addr().String()+"/v1/admin/"+path, nil)
	if err != nil {
		g.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+g.key)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.t.Fatal(err)
	}
	return response
}

func listFailedCalls(g gateway) {
	for range 2 { // as a batch that is repeated would
		err := g.config.DB.Exec(g.t.Context(), `
				INSERT INTO failed_call_rows (project_id, ts, request_id, upstream, model_requested, question_names, status, reason, session, tag_keys, tag_values)
				SELECT ?, toDateTime(1772366400 + intDiv(number, 4)), `+nthDecision("number")+`, 'default', 'zev', ['fraud'], 500 + number, 'deadline',
					if(number < 7, 'run', ''), ['n'], [toString(number)] FROM numbers(9)`, g.project().ID)
		equal(g.t, "error", err, nil)
	}
	var statuses []string
	for cursor := ""; cursor != "null" && !g.t.Failed(); {
		r := g.call("GET failed-calls?session=run&limit=1&cursor="+cursor, "").is(200, "items.#=1")
		statuses, cursor = append(statuses, r.get("items.0.status")), r.get("next_cursor")
	}
	slices.Sort(statuses)
	equal(g.t, "the session's", fmt.Sprint(statuses), "[500 501 502 503 504 505 506]")
	g.call("GET failed-calls?tag=n=8", "").is(200, "items.#=1", "items.0.session=null", "items.0.question_names.0=fraud", "items.0.tags.n=8")
	g.newProject("unfailing").call("GET failed-calls", "").is(200, "items.#=0")
}

func TestReadingDecisions(t *testing.T) {
	admin := start(t, chtest.DB(t))
	fraud := admin.ask("fraud", yesNo("Is it fraud?"))
	admin.seedDecisions(fraud, 60)
	admin.seedDecisions(fraud, 20)
	run := func(name string, test func(g gateway)) {
		t.Run(name, func(t *testing.T) {
			g := admin
			g.t = t
			test(g)
		})
	}

	run("pages agree with the views", func(g gateway) {
		request := g.viewed("request_id", "tags['n'] = '4'")
		for query, where := range map[string]string{
			"limit=25":                                           "true",
			"question=fraud&model_served=zev-2":                  "model_served = 'zev-2'",
			"action=BLOCK&limit=10":                              "action_taken = 'BLOCK'",
			"action=ESCALATE&outcome=pending":                    "action_taken IS NULL AND verdict = 'ESCALATE' AND label IS NULL",
			"outcome=right":                                      "correct",
			"outcome=wrong&limit=8":                              "NOT correct",
			"external_ref=order%273":                             "tags['n'] IN ('6', '7')",
			"session=run%271&limit=7":                            "session = 'run''1'",
			"session=run+2&trace_id=" + strings.ToUpper(traceID): "session = 'run 2' AND trace_id IS NOT NULL",
			"tag=by=a%3D%271&limit=20":                           "tags['by'] = 'a=''1'",
			"tag=by=a%3D%271&tag=n=7":                            "tags['n'] = '7'",
			"request_id=" + request:                              "tags['n'] IN ('4', '5')",
			"from=2026-03-01T12:00:01Z&to=2026-03-01T12:00:03Z":  "toUInt8OrZero(tags['n']) BETWEEN 7 AND 20",
			"from=0001-01-01T00:00:00Z&to=9999-01-01T00:00:00Z":  "true",
		} {
			var ids []string
			for cursor := ""; cursor != "null" && !g.t.Failed(); {
				r := g.call("GET decisions?"+query+"&cursor="+cursor, "").is(200)
				for i := 0; r.get(fmt.Sprint("items.", i)) != "absent"; i++ {
					ids = append(ids, r.get(fmt.Sprint("items.", i, ".decision_id")))
				}
				cursor = r.get("next_cursor")
			}
			equal(g.t, query, strings.Join(ids, " "), g.viewed("decision_id", where))
		}
	})

	run("an export agrees with the views", func(g gateway) {
		var got []string
		for text := range strings.Lines(string(g.call("GET exports/decisions?question="+fraud.ID(), "").is(200).Body())) {
			var line struct {
				Record  wire.Record
				Outcome struct{ Label wire.Label }
			}
			if err := json.Unmarshal([]byte(text), &line); err != nil {
				g.t.Fatal(err)
			}
			r := line.Record
			got = append(got, fmt.Sprintf("%s/%s/%t/%t/%s/%s", r.DecisionID, r.Tags["n"], r.Audit, r.Refusal, *r.Role, line.Outcome.Label))
		}
		equal(g.t, "lines", strings.Join(got, " "), g.viewed("concatWithSeparator('/', decision_id, tags['n'], audit, refusal, role, ifNull(label, ''))", "true"))
	})

	run("an export takes the filters of a call", func(g gateway) {
		lines := g.call("GET exports/decisions?session=run+2&tag=by=a%3D%270&trace_id="+traceID, "").is(200).Body()
		equal(g.t, "lines, which are those of 20 and 50", strings.Count(string(lines), "\n"), 2)
		g.call("GET decisions?tag=n=7&tag=n=8", "").is(200, "items.#=0")
	})

	run("failed calls", listFailedCalls)

	run("a decision comes with its history", func(g gateway) {
		get := func(n string) reply {
			return g.call("GET decisions/"+g.viewed("decision_id", "tags['n'] = '"+n+"'"), "")
		}
		get("0").is(200, "record.probabilities=null", "record.action_taken=BLOCK", "record.verdict=ACCEPT", "record.policy_version=3",
			"outcome.external_ref=order'0", "outcome.question=fraud", "outcome.label=false", "outcome_history.#=2", "outcome_history.1.source=rule",
			"review_state=null", "raw_state=absent")
		get("9").is(200, "record.role=shadow", "record.probabilities.0=0.9", "record.cost_usd=null", "outcome.outcome_id=b0")
		get("5").is(200, "outcome=null", "outcome_history.#=0")
	})

	run("coverage", func(g gateway) {
		g.call("PATCH questions/fraud", `{"settings":{"label_horizon_days":3650}}`).is(200)
		count := func(where string) string {
			return fmt.Sprint(len(strings.Fields(g.viewed("1", "role = 'primary' AND action_taken = 'BLOCK' AND "+where))))
		}
		r := g.call("GET questions/fraud/coverage", "").is(200, "question_id="+fraud.ID(), "paths.0.model_served=zev-1", "paths.0.action=BLOCK",
			"paths.0.decisions="+count("true"), "paths.0.matured=0", "paths.0.labeled="+count("label IS NOT NULL"),
			"paths.0.audited_labeled="+count("audit AND label IS NOT NULL"))
		hours, err := strconv.ParseFloat(r.get("paths.0.median_delay_hours"), 64)
		if err != nil || hours < 0.99 || hours > 1 {
			g.t.Errorf("the median delay is %v hours (%v), want a few seconds under 1", hours, err)
		}
	})

	run("families and raw states", func(g gateway) {
		other := g.newProject("other")
		q := other.ask("tool", tools(`"a","b"`))
		other.ask("tool", tools(`"a","c"`))
		id := uuid.New()
		err := sink.Insert(t.Context(), g.config.DB, []row.Call{{
			Project: other.project().ID, RequestID: uuid.New(), Time: time.Now(), RawState: []byte(`{"text":"secret"}`),
			ModelRequested: "zev", ModelServed: "zev-2", Decisions: []row.Decision{{ID: id, Question: q}},
		}})
		if err != nil {
			g.t.Fatal(err)
		}
		other.call("GET decisions?question="+q.ID(), "").is(200, "items.#=2")
		other.call("GET decisions?question="+q.Family().ID(), "").is(200, "items.#=3")
		other.call("GET questions/"+q.Family().ID()+"/coverage", "").is(200, "paths.0.matured=2", "paths.0.action=null", "paths.0.median_delay_hours=null")
		other.call("GET decisions/"+id.String(), "").is(200, "raw_state.text=secret")
		other.call("GET audit-log", "").is(200, "items.#=1", "items.0.action=raw_state.read", "items.0.target="+id.String())
		reader := other.as(other.call("POST keys", `{"scope":"read"}`).get("secret"))
		reader.call("GET decisions/"+id.String(), "").is(200, "raw_state=absent")
		g.call("GET decisions/"+id.String(), "").is(404)
	})

	run("a long search yields and goes on", func(g gateway) {
		busy := g.newProject("busy")
		err := g.config.DB.Exec(t.Context(), `
			INSERT INTO decision_rows (project_id, ts, decision_id, question_id, type, model_requested, model_served, verdict)
			SELECT ?, toDateTime(1772366400 + sign(number)), generateUUIDv4(), ?, 'noul', 'zev', 'zev-1', if(number = 0, 'BLOCK', 'ACCEPT')
			FROM numbers(60000)`, busy.project().ID, fraud.ID())
		if err != nil {
			g.t.Fatal(err)
		}
		cursor := busy.call("GET decisions?action=BLOCK&limit=1000", "").is(200, "items.#=0").get("next_cursor")
		busy.call("GET decisions?action=BLOCK&limit=1000&cursor="+cursor, "").is(200, "items.#=1", "next_cursor=null")
	})

	run("bad parameters", func(g gateway) {
		for _, path := range []string{
			"decisions?outcome=maybe", "decisions?action=accept", "decisions?request_id=1", "decisions?from=2026-03-01", "decisions?cursor=MSB4",
			"decisions?from=2026-03-02T00:00:00Z&to=2026-03-01T00:00:00Z", "exports/decisions?limit=1",
			"decisions?tag=n", "decisions?tag==1", "exports/decisions?trace_id=1", "failed-calls?question=fraud",
		} {
			g.call("GET "+path, "").is(400, problem("invalid-request"))
		}
		g.call("GET exports/decisions?question=unknown", "").is(404)
	})

	// This one spoils the database.
	run("an export that fails does not end cleanly", func(g gateway) {
		serve := g.handler
		g.handler = func(c *fasthttp.RequestCtx) {
			serve(c)
			if err := g.config.DB.Exec(t.Context(), "RENAME TABLE decision_rows TO gone"); err != nil {
				g.t.Error(err)
			}
		}
		response := g.overTCP("exports/decisions")
		defer response.Body.Close()
		if n, err := io.Copy(io.Discard, response.Body); n == 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
			g.t.Errorf("read %d bytes and then %v", n, err)
		}
	})
}

func BenchmarkExport(b *testing.B) {
	const decisions = 1_000_000
	g := start(b, chtest.DB(b))
	g.seedDecisions(g.ask("fraud", yesNo("Is it fraud?")), decisions-1)
	var peak uint64
	for b.Loop() {
		response := g.overTCP("exports/decisions")
		lines, n := bufio.NewScanner(response.Body), 0
		for ; lines.Scan(); n++ {
			if n%2000 == 0 {
				var m runtime.MemStats
				runtime.ReadMemStats(&m)
				peak = max(peak, m.HeapAlloc)
			}
		}
		if err := errors.Join(lines.Err(), response.Body.Close()); err != nil || n != decisions {
			b.Fatalf("exported %d decisions: %v", n, err)
		}
	}
	b.ReportMetric(float64(b.N)*decisions/b.Elapsed().Seconds(), "rows/s")
	b.ReportMetric(float64(peak)/1e6, "peak-heap-MB")
}
