package query_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/query"
	"trimset.dev/trimset/sink/store"
)

// The other project's id, and each of its texts, has the mark.
const mark = "bbbbbbbb"

var ours, theirs = uuid.MustParse("aaaaaaaa-0000-4000-8000-000000000000"), uuid.MustParse(mark + "-0000-4000-8000-000000000000")

// rows give each view one row for each project. A statement stores both, so that they share a granule.
var rows = []string{
	`INSERT INTO question_rows (project_id, question_id, type, definition) SELECT p, w, 'noul', w FROM BOTH`,
	`INSERT INTO decision_rows (project_id, ts, decision_id, question_id, question_name, type, model_served, probabilities, external_ref, session, tag_keys, tag_values)
		SELECT p, now(), d, w, w, 'noul', w, [0.5], w, w, [w], [w] FROM BOTH`,
	`INSERT INTO action_rows (project_id, decision_id, action_taken, reason) SELECT p, d, 'BLOCK', w FROM BOTH`,
	`INSERT INTO outcome_rows (project_id, outcome_key, external_ref, question_name, label_json, source) SELECT p, 'i', w, w, 'true', w FROM BOTH`,
	`INSERT INTO failed_call_rows (project_id, ts, upstream, external_ref) SELECT p, now(), w, w FROM BOTH`,
	`INSERT INTO drift_report_rows (project_id, created_at, kind, report) SELECT p, now(), w, w FROM BOTH`,
	`INSERT INTO raw_states (project_id, ts, state) SELECT p, now(), 'a secret' FROM BOTH`,
	`INSERT INTO documents (kind, project_id, id, version, body)
		SELECT doc.1, if(doc.1 = 'project', toUUIDOrZero(''), p), w, 1, replaceAll(replaceAll(doc.2, 'W', w), 'P', toString(p)) FROM BOTH ARRAY JOIN [
			('project', '{"project_id":"P","name":"W","settings":{"refit_schedule":"W"},"keys":[{"sha256":"a secret"}]}'),
			('policy', '{"question_id":"W","type":"noul","fingerprint":"W","rules":[{"action":"W"}]}'),
			('policy_history', '{"versions":[{"policy_id":"W","state":"W"}]}'),
			('alert_thread', '{"alerts":[{"summary":"W"}],"outboxes":{"ops":"a secret"}}'),
			('batch', '{"name":"W","state":"open"}')] AS doc`,
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An analyst asks about our project.
type analyst struct {
	*query.Reader
	t *testing.T
}

func newAnalyst(t *testing.T, d *db.DB, c query.ReaderConfig) analyst {
	t.Helper()
	r := query.NewReader(d, c)
	t.Cleanup(r.Close)
	return analyst{r, t}
}

func fill(t *testing.T, d *db.DB) {
	t.Helper()
	both := fmt.Sprintf("values('p UUID, d UUID, w String', ('%s', '%[1]s', 'ours'), ('%s', '%[2]s', '%s'))", ours, theirs, mark)
	for _, statement := range rows {
		check(t, d.Exec(t.Context(), strings.Replace(statement, "BOTH", both, 1)))
	}
	check(t, store.New(d).RefreshRollups(t.Context()))
}

// ask returns the result or the error. params are names and values in turn.
func (a analyst) ask(statement string, params ...string) string {
	a.t.Helper()
	q := query.Request{Project: ours, Statement: statement, Params: url.Values{}}
	for i := 0; i < len(params); i += 2 {
		q.Params.Set(params[i], params[i+1])
	}
	reply, err := a.Query(a.t.Context(), q)
	if refusal, ok := errors.AsType[*query.Error](err); ok {
		return refusal.Error()
	}
	check(a.t, err)
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body) // One that breaks off ends with its cause.
	return strings.TrimSpace(string(text))
}

func (a analyst) expect(want, statement string, params ...string) {
	a.t.Helper()
	got := a.ask(statement, params...)
	if !regexp.MustCompile(want).MatchString(got) || strings.Contains(got, mark) || strings.Contains(got, "a secret") {
		a.t.Errorf("%.300s %q:\n got %.600s\nwant %s", statement, params, got, want)
	}
}

// expectOwnRows reads each view under conditions that fail, and quote it, on any value of the other project.
func (a analyst) expectOwnRows() {
	conditions := map[string][]string{}
	for line := range strings.Lines(a.ask("SELECT table, name FROM system.columns WHERE database = currentDatabase()")) {
		view, column, _ := strings.Cut(strings.TrimSpace(line), "\t")
		conditions[view] = append(conditions[view],
			fmt.Sprintf("toUInt8(if(ifNull(toString(%s), '') LIKE '%%%s%%', toString(%[1]s), '1')) = 1", column, mark))
	}
	if len(conditions) != len(db.Views) {
		a.t.Fatalf("the reader sees %d tables, and there are %d views", len(conditions), len(db.Views))
	}
	for _, view := range db.Views {
		a.expect(`^[^\n]*`+ours.String()+`[^\n]*$`, "SELECT * FROM "+view+" WHERE "+strings.Join(conditions[view], " AND "))
	}
}

func TestReader(t *testing.T) {
	t.Parallel()
	server := chtest.Start(t)
	server.Configure("users.d/more.xml", serverUsers(t))
	d := server.DB()
	fill(t, d)
	for name, test := range map[string]func(*testing.T, *db.DB){
		"views": testViews, "ways round": testWaysRound, "settings": testSettings, "limits": testLimits,
		"a server's user": func(t *testing.T, d *db.DB) {
			t.Helper()
			testServerUsers(t, d, server.Access().HTTPAddr())
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, d) })
	}
}

func TestReaderOnACluster(t *testing.T) {
	t.Parallel()
	d := chtest.StartCluster(t, 2)[0].DB()
	fill(t, d)
	a := newAnalyst(t, d, query.ReaderConfig{})
	a.expectOwnRows()
	a.expect("^1$", "SELECT count() FROM decisions JOIN outcomes USING (external_ref) WHERE question_id IN (SELECT question_id FROM questions)")
	a.expect("ACCESS_DENIED", "SELECT * FROM trimset_local.decision_rows")
	a.expect("ACCESS_DENIED", "SELECT * FROM cluster('"+chtest.ClusterName+"', trimset_local.raw_states)")
	a.expect("ACCESS_DENIED", "SELECT * FROM clusterAllReplicas('"+chtest.ClusterName+"', trimset.decisions)")
}

func testViews(t *testing.T, d *db.DB) {
	t.Helper()
	a := newAnalyst(t, d, query.ReaderConfig{})
	a.expectOwnRows()
	for _, schema := range []string{"information_schema.tables", "INFORMATION_SCHEMA.TABLES"} {
		a.expect("^"+strings.Join(db.Views, "\n")+"$", "SELECT table_name FROM "+schema+" WHERE table_schema = 'trimset' ORDER BY 1")
	}
}

func testWaysRound(t *testing.T, d *db.DB) {
	t.Helper()
	a := newAnalyst(t, d, query.ReaderConfig{})
	listener := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the database made a call") }))
	defer listener.Close()
	file := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(file, []byte("a secret"), 0o600))

	var tables []string
	check(t, d.QueryRow(t.Context(), "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase() AND name NOT IN (?)", db.Views).Scan(&tables))
	if len(tables) < 15 {
		t.Fatalf("the list of tables is incomplete: %v", tables)
	}
	for _, source := range append(tables,
		"system.processes", "system.users", "system.row_policies", "system.errors", "system.query_cache", "system.mutations",
		"merge('^raw_states$')", "view(SELECT * FROM raw_states)", "loop(raw_states)", "mergeTreeIndex(trimset, decision_refs)",
		"decisions, raw_states", "decisions WHERE project_id IN (SELECT project_id FROM documents)",
		"file('"+file+"', LineAsString)", "url('"+listener.URL+"', LineAsString)",
		"remote('"+listener.Listener.Addr().String()+"', trimset.raw_states)",
	) {
		a.expect("ACCESS_DENIED|CANNOT_EXTRACT_TABLE_STRUCTURE", "SELECT * FROM "+source)
	}
	for _, tt := range [][2]string{
		{"^ours$", "SELECT external_ref FROM merge('^decisions$')"},
		{"^ours\tours$", "SELECT d.external_ref, o.external_ref FROM decisions AS d FULL JOIN outcomes AS o ON d.project_id = o.project_id"},
		{"^0$", "SELECT count() FROM decisions WHERE project_id = '" + theirs.String() + "'"},
		{"^ours$", "SELECT external_ref FROM decisions AS decision_rows"},
		{"^ours$", "WITH '" + theirs.String() + "' AS project_id SELECT source FROM outcomes"},
		{"^0$", "SELECT count() FROM system.parts"},
		{"ACCESS_DENIED", "KILL QUERY WHERE 1"},
		{"ACCESS_DENIED", "INSERT INTO documents (id) VALUES ('x')"},
		{"ACCESS_DENIED", "DROP VIEW decisions"},
		{"ACCESS_DENIED", "CREATE TEMPORARY TABLE t (x UInt8)"},
		{"ACCESS_DENIED", "INSERT INTO FUNCTION file('" + file + "', CSV) SELECT 1"},
		{"INTO_OUTFILE_NOT_ALLOWED", "SELECT 1 INTO OUTFILE '" + file + "' TRUNCATE"},
		{"^0$", `SELECT count() FROM null('x UInt8 DEFAULT toUInt8(fi' || 'le(\'` + file + `\'))')`},
		{"not allowed", "SELECT * FROM null('x UInt8 DEFAULT (SELECT 1 SETT' || 'INGS max_threads = 9)')"},
	} {
		a.expect(tt[0], tt[1])
	}
	// The embedded engine has no grant for this function.
	for _, statement := range []string{
		"SELECT file(F)", "SELECT file(F, '')", "SELECT arrayMap(file, [F])", "SELECT * APPLY file FROM (SELECT F)", "SELECT * APPLY (x -> file(x)) FROM (SELECT F)",
		"SELECT * FROM numbers(toUInt8(file(F)))", "SELECT quantile(toUInt8(file(F)))(1)", "SELECT 1 AS x ORDER BY x WITH FILL TO toUInt8(file(F))",
		"SELECT * FROM numbers((SELECT * APPLY file APPLY toUInt8 FROM (SELECT F)))", "SHOW TABLES WHERE toUInt8(file(F))",
		"DESCRIBE format(LineAsString, toString(toUInt8(file(F))))", "CREATE TEMPORARY TABLE t (x UInt8 DEFAULT toUInt8(file(F)))",
		"DESCRIBE format(LineAsString, toString(arrayMap(x -> toUInt8(file(x)), [F])))",
		"EXPLAIN AST optimize = 1 SELECT toUInt8(file(F)) + nothing", "SELECT * FROM merge(toString(toUInt8(file(F))))",
	} {
		a.expect("Exception", regexp.MustCompile(`\bF\b`).ReplaceAllLiteralString(statement, "'"+file+"'"))
	}
	a.expect("^ours$", "SELECT name FROM projects", "query_id", theirs.String())
	a.expect("ACCESS_DENIED", "SELECT * FROM {t:Identifier}", "param_t", "raw_states")
}

func testSettings(t *testing.T, d *db.DB) {
	t.Helper()
	a := newAnalyst(t, d, query.ReaderConfig{})
	const refused, lifted = "SETTING_CONSTRAINT_VIOLATION", "additional_table_filters = {}"
	for _, statement := range []string{
		"SELECT * FROM outcomes SETTINGS " + lifted,
		"SELECT * FROM outcomes FORMAT CSV settings format_csv_delimiter = ';', " + lifted,
		"SELECT * FROM (SELECT * FROM outcomes SeTTings/**/" + lifted + ")",
		"SELECT $$'$$, * FROM view(SELECT * FROM outcomes SETTINGS " + lifted + ") -- '",
		"SELECT 1 AS `'`, ‘'’ /* ' */ SETTINGS log_comment = '\\'', `additional_table_filters` = '{}'",
		"EXPLAIN SELECT 1 UNION ALL (SELECT 1 SETTINGS additional_table_filters = DEFAULT)",
		"SELECT 1 SETTINGS max_memory_usage = DEFAULT",
		"SELECT 1 SETTINGS max_memory_usage = '1T'",
		"SELECT 1 SETTINGS max_execution_time = 0",
		"SELECT 1 SETTINGS max_execution_time = nan",
		"SELECT 1 SETTINGS max_threads = {n:UInt8}",
		"SELECT 1 SETTINGS profile = 'default'",
		"SELECT 1 SETTINGS query_plan_merge_filters",
	} {
		a.expect(refused, statement)
	}
	for _, name := range []string{"additional_table_filters", "profile", "role", "dialect", "use_query_cache", "output_format_schema", "format_template_row"} {
		a.expect(refused, "SELECT 1", name, "1")
	}
	a.expect("^1;2$", "SELECT 1, 2 FORMAT CSV SETTINGS format_csv_delimiter = ';', max_threads = 1;")
	a.expect(`^\{"refit_schedule":"ours"\} SETTINGS x = 1$`, "SELECT settings || {s:String} FROM projects WHERE name != 'SETTINGS a = 1'", "param_s", " SETTINGS x = 1")
	a.expect("^60\t1\t1073741824$", "SELECT getSetting('max_execution_time'), getSetting('max_threads'), getSetting('max_memory_usage')",
		"max_execution_time", "305", "max_threads", "1", "max_memory_usage", "0", "session_id", "x")
	a.expect(`Syntax error[^\n]*\(SYNTAX_ERROR\)$`, "SELEC settings")
	a.expect("256 KiB", "SELECT 1"+strings.Repeat(" ", query.MaxStatementBytes))
}

func testLimits(t *testing.T, d *db.DB) {
	t.Helper()
	newAnalyst(t, d, query.ReaderConfig{Memory: 16 << 20}).expect("MEMORY_LIMIT_EXCEEDED", "SELECT length(groupArray(number)) FROM numbers(1e7)")
	a := newAnalyst(t, d, query.ReaderConfig{Timeout: time.Second, Concurrency: 2})
	const slow = "SELECT count() FROM numbers(1000) WHERE sleepEachRow(0.1) SETTINGS max_block_size = 1"
	a.expect("TIMEOUT_EXCEEDED", slow)

	held, err := a.Query(t.Context(), query.Request{Project: ours, Statement: "SELECT 1"})
	check(t, err)
	a.expect("TOO_MANY_SIMULTANEOUS_QUERIES", "SELECT 1")
	other, err := a.Query(t.Context(), query.Request{Project: theirs, Statement: "SELECT 1"})
	check(t, err)
	check(t, errors.Join(other.Body.Close(), held.Body.Close()))
	next, err := a.Query(t.Context(), query.Request{Project: ours, Statement: "SELECT 1"})
	check(t, err)
	check(t, next.Body.Close())

	running := func(want uint64) func() bool {
		return func() bool {
			var n uint64
			return d.QueryRow(t.Context(), "SELECT count() FROM system.processes WHERE user = 'trimset_reader' AND query LIKE '%sleep%'").Scan(&n) == nil && n == want
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		reply, err := newAnalyst(t, d, query.ReaderConfig{Timeout: time.Hour}).Query(ctx, query.Request{Project: ours, Statement: slow})
		if err == nil {
			reply.Body.Close()
		}
		ended <- err
	}()
	chtest.Eventually(t, "the query runs", running(1))
	cancel()
	chtest.Eventually(t, "the abandoned query ends", running(0))
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the abandoned query gave %v", err)
	}
}

// serverUsers has the reader of the manual, and some that depart from it.
func serverUsers(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/guides/clickhouse.md")
	check(t, err)
	var grants, policy, users strings.Builder
	for _, m := range regexp.MustCompile(`(?m)^(GRANT .*) TO trimset_reader;$`).FindAllSubmatch(manual, -1) {
		fmt.Fprintf(&grants, "<query>%s</query>", m[1])
	}
	for _, view := range db.Views {
		fmt.Fprintf(&policy, "<%s><filter>%s</filter></%[1]s>", view, regexp.MustCompile(` USING (.*) TO trimset_reader;`).FindSubmatch(manual)[1])
	}
	for name, has := range map[string][2]string{
		"documented": {grants.String(), policy.String()},
		"unfiltered": {grants.String(), ""},
		"wide":       {grants.String() + "<query>GRANT SELECT ON trimset.raw_states</query>", policy.String()},
		"narrow":     {"<query>GRANT SELECT ON trimset.decisions</query>", policy.String()},
	} {
		fmt.Fprintf(&users, "<%s><password>pass</password><networks><ip>127.0.0.1</ip></networks><grants>%s</grants><databases><trimset>%s</trimset></databases></%[1]s>",
			name, has[0], has[1])
	}
	return "<clickhouse><users>" + users.String() + "</users></clickhouse>"
}

func testServerUsers(t *testing.T, d *db.DB, addr string) {
	t.Helper()
	const off = `/sql is off until .* docs/guides/clickhouse.md shows: .*`
	for user, want := range map[string]string{
		"documented": fmt.Sprintf("^ours\t%d$", len(db.Views)),
		"unfiltered": off + "no row policy",
		"wide":       off + "must not have GRANT SELECT ON trimset.raw_states",
		"narrow":     off + "necessary to have the grant SELECT.* trimset.projects",
		"missing":    off + "no user with such name",
	} {
		a := newAnalyst(t, d, query.ReaderConfig{Login: &url.URL{Scheme: "http", User: url.UserPassword(user, "pass"), Host: addr}})
		a.expect(want, "SELECT name, (SELECT count() FROM information_schema.tables WHERE table_schema = 'trimset') FROM projects")
	}
}
