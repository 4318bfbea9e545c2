package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

// A release is what testdata/released.sh made with the released commit, unpacked
// into a folder and a server. Its retention and windows last until late 2036.
type release struct {
	t      *testing.T
	dir    string
	server *chtest.Server
	keys   struct{ Admin, Proxy, Secret string }
}

func unpackRelease(t *testing.T) *release {
	t.Helper()
	archive, err := zip.OpenReader("testdata/released.zip")
	check(t, err)
	defer archive.Close()
	r := &release{t: t, dir: t.TempDir(), server: chtest.Start(t)}
	check(t, os.CopyFS(r.dir, archive))
	check(t, json.Unmarshal(r.read("keys.json"), &r.keys))

	// The tables that materialized views fill are in the archive too, so those views come after the rows.
	var feeds []string
	for statement := range strings.SplitSeq(strings.TrimSuffix(string(r.read("schema.sql")), ";\n\n"), ";\n") {
		if strings.Contains(statement, "CREATE MATERIALIZED VIEW") {
			feeds = append(feeds, statement)
		} else {
			r.sql(statement)
		}
	}
	tables, err := fs.ReadDir(archive, "tables")
	check(t, err)
	for _, table := range tables {
		r.post("INSERT INTO "+table.Name()+" FORMAT Native", r.read("tables/"+table.Name()))
	}
	for _, statement := range feeds {
		r.sql(statement)
	}
	return r
}

func (r *release) read(name string) []byte {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	check(r.t, err)
	return content
}

func (r *release) post(query string, rows []byte) string {
	r.t.Helper()
	access := r.server.Access()
	settings := url.Values{"database": {db.DefaultName}, "query": {query}, "insert_allow_materialized_columns": {"1"}, "default_format": {"TSVRaw"}}
	address := url.URL{Scheme: "http", User: url.UserPassword("trimset", access.Password), Host: access.HTTPAddr(), RawQuery: settings.Encode()}
	response, err := http.Post(address.String(), "", bytes.NewReader(rows))
	check(r.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		r.t.Fatalf("%.200s: %v: %s", query, err, reply)
	}
	return strings.TrimSuffix(string(reply), "\n")
}

func (r *release) sql(query string) string {
	r.t.Helper()
	return r.post(query, nil)
}

// digests returns, with its answer, a query for each table and documented view that sums up the columns it has now.
func (r *release) digests() map[string]string {
	const storedAt = "SELECT sum(seniority) FROM decision_rows FINAL"
	answers := map[string]string{storedAt: r.sql(storedAt)}
	for line := range strings.Lines(r.sql(`
		SELECT table, arrayStringConcat(groupArray(name), ', ') FROM system.columns
		WHERE database = currentDatabase() AND table IN ('documents', 'audit_entries', 'raw_states',
			'decisions', 'labeled_decisions', 'outcomes', 'questions', 'policies', 'decisions_hourly')
		GROUP BY table`)) {
		table, columns, _ := strings.Cut(line, "\t")
		query := fmt.Sprintf("SELECT count(), sum(sipHash64(toString(tuple(%s)))) FROM %s", columns, table)
		answers[query] = r.sql(query)
		if strings.HasPrefix(answers[query], "0\t") {
			r.t.Errorf("the archive has nothing in %s", table)
		}
	}
	return answers
}

// echoModel answers a call's one question with the call's state.
func echoModel(t *testing.T) string {
	t.Helper()
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			State     json.RawMessage
			Questions map[string]any
		}
		if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
		for name := range call.Questions {
			fmt.Fprintf(w, `{"model":%q,"answers":{%q:%s}}`, mock.DefaultVersion, name, call.State)
		}
	}))
	t.Cleanup(model.Close)
	return model.URL
}

// run returns what a command of the API prints.
func (s *scene) run(input string, args ...string) string {
	s.t.Helper()
	cmd := s.Command(s.t.Context(), args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, "TRIMSET_URL="+s.URL, "TRIMSET_KEY="+s.AdminKey), strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("trimset %s: %v\n%s", args, err, out)
	}
	return string(out)
}

func (s *scene) expectOutput(want, input string, args ...string) {
	s.t.Helper()
	if got := s.run(input, args...); !regexp.MustCompile("(?s)" + want).MatchString(got) {
		s.t.Errorf("trimset %s printed\n%s\nwant %s", args, got, want)
	}
}

// The release compiled policies for four questions. That of sound has a wide
// margin. In repeats, the wrong cases come back and it counted only their first
// decisions. That of all_no reaches past its labels, and family's knows no option count.
// The policy of spam was written by hand, and has live decisions.
func TestWhatTheReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	r := unpackRelease(t)
	before, policies := r.digests(), r.sql("SELECT policy_id, policy FROM policies")
	r.expectRestorable(before)
	database, err := db.Open(r.server.DSN())
	check(t, err)
	defer database.Close()
	check(t, database.Migrate(t.Context()))
	for query, want := range before {
		if got := r.sql(query); got != want {
			t.Errorf("%s gives %s after the migration, and gave %s", query, got, want)
		}
	}

	model := echoModel(t)
	r.server.Freeze()
	g, err := rig.StartAsAdmin(t.Context(), rig.Config{Binary: binary, DataDir: filepath.Join(r.dir, "data"), Upstream: model, Env: []string{
		"TRIMSET_CLICKHOUSE_DSN=" + r.server.DSN(), "TRIMSET_SECRET=" + r.keys.Secret, "TRIMSET_ALERT_OPS_KIND=slack", "TRIMSET_ALERT_OPS_URL=" + model,
	}}, r.keys.Admin)
	check(t, err)
	defer g.Close()
	g.ProxyKey = r.keys.Proxy
	s := &scene{Gateway: g, t: t}
	s.expectReleasedPoliciesGate() // from the snapshot
	r.server.Thaw()
	s.drained()

	for line := range strings.Lines(policies) {
		id, stored, _ := strings.Cut(line, "\t")
		var view struct {
			State  string
			Policy json.RawMessage
		}
		check(t, s.API(t.Context(), http.MethodGet, "/v1/admin/policies/"+id, nil, &view))
		if view.State != "active" || !jsonpatch.Equal(view.Policy, []byte(stored)) {
			t.Errorf("a policy is %s, and reads\n%s\nIt was active, and stored as\n%s", view.State, view.Policy, stored)
		}
	}
	s.expectOutput(`review +tsr_\S+ +gone +\S+Z +\S+ +\S+Z\n\S+ +ingest +tsi_\S+ +ci +\S+Z +- +-\n`, "", "keys", "list")
	s.expectOutput(`high_means +block\n.*window_days +3650\n`, "", "questions", "show", "all_no")
	s.expectOutput(`latency.*ops`, "", "alerts", "rules", "list")
	s.expectOutput(`\n\S+ +spam +labeled`, "", "review", "list", "--state", "labeled")

	for _, name := range []string{"sound.csv", "repeats.csv", "all_no.csv", "family.csv", "family.2.csv", "outcomes.csv"} {
		question, _, _ := strings.Cut(name, ".")
		want, args := ` 0 stored, [\d,]+ already imported. 0 labels`, []string{"import", "-", "--question", question, "--model", mock.DefaultVersion}
		if question == "outcomes" {
			want, args = ` 0 matched, 0 held.* 2 already`, []string{"outcomes", "import", "-", "--question", "spam"}
		}
		file := string(r.read("files/" + name))
		lines := slices.Collect(strings.Lines(file))
		slices.Sort(lines[1:])
		slices.Reverse(lines[1:])
		s.expectOutput(want, file, args...)
		s.expectOutput(want, strings.Join(lines, ""), args...)
	}
	s.expectOutput(`"items": \[\]`, "", "batches", "list", "--json")
	const counts = `SELECT countIf(model_requested = 'import'), countIf(external_ref LIKE 'mail-%'), countIf(external_ref LIKE 'spooled-%'),
		(SELECT count() FROM outcomes), (SELECT count() FROM outcomes WHERE source = 'human_review') FROM decisions`
	if got, want := r.sql(counts), "3428\t30\t5\t3433\t1"; got != want {
		t.Errorf("the imported, live and spooled decisions, the outcomes and the reviews number %q, want %q", got, want)
	}
	s.expectOutput(` 0 stored, 1 already imported. 1 label stored`, "label,a,b,external_ref\nb,0.99,0.01,case-1\n",
		"import", "-", "--question", "repeats", "--model", mock.DefaultVersion)
	if got := r.sql("SELECT label FROM labeled_decisions WHERE external_ref = 'case-1'"); got != "b" {
		t.Errorf("a corrected label is %q", got)
	}

	const statuses = "SELECT arrayStringConcat(arraySort(groupArray(concat(question_name, ' ', guarantee_status))), ', ') FROM policies"
	const rechecks = "SELECT count() FROM audit_entries WHERE action IN ('policy.recertify', 'policy.decertify')"
	s.until("the four guarantees to be tried", func() (bool, error) { return r.sql(rechecks) == "4", nil })
	// While its labels are recent, the hourly check finds the errors of repeats too, and may have run by now.
	s.run("", "questions", "set", "repeats", "on_suspend=keep")
	if got, want := strings.Replace(r.sql(statuses), "repeats suspended", "repeats none", 1), "all_no none, family none, repeats none, sound certified, spam none"; got != want {
		t.Errorf("the guarantees are %q, want %q", got, want)
	}
	s.expectOutput(`repeats with \S+ Policy v1 is no longer certified.*Compile again`, "", "alerts", "list", "--json")
	s.expectReleasedPoliciesGate() // from the database
}

func (s *scene) expectReleasedPoliciesGate() {
	s.t.Helper()
	const pair, yesOrNo = `"type":"choice","options":["a","b"]`, `"type":"noul"`
	for _, tt := range []struct{ name, question, answer, want string }{
		{"sound", pair, `"probabilities":{"a":1,"b":0}`, "SELECT:a"},
		{"sound", pair, `"probabilities":{"a":0.6,"b":0.4}`, "ESCALATE"},
		{"repeats", pair, `"probabilities":{"a":0.99,"b":0.01}`, "SELECT:a"},
		{"all_no", yesOrNo, `"noul":0.1`, "ACCEPT"},
		{"family", `"type":"choice","options":["x","y","z"]`, `"probabilities":{"x":0.01,"y":0.98,"z":0.01}`, "SELECT:y"},
		{"spam", yesOrNo, `"noul":0.95`, "BLOCK"},
	} {
		var reply rig.Reply
		s.until("a call that is not audited", func() (_ bool, err error) {
			reply, err = s.Ask(s.t.Context(), fmt.Appendf(nil, `{"state":{%s},"questions":{%q:{"instructions":%[2]q,%s}}}`, tt.answer, tt.name, tt.question))
			return !strings.HasPrefix(reply.Source, "audit"), err
		})
		if reply.Action != tt.want || !strings.HasPrefix(reply.Source, "policy;v=1") {
			s.t.Errorf("%s with %s gets %q from %q, want %s from its policy", tt.name, tt.answer, reply.Action, reply.Source, tt.want)
		}
	}
}
