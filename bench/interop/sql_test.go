package interop

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/sink/db"
)

// An analyst has a read key to a project with two decisions on the question fraud.
type analyst struct {
	*rig.Gateway
	key, keyID string
}

func TestClickHouseClients(t *testing.T) {
	t.Parallel()
	binary, err := gatewayBinary()
	check(t, err)
	g, err := rig.Start(t.Context(), rig.Config{Binary: binary, DataDir: t.TempDir(), Upstream: startUpstream(t).url})
	check(t, err)
	t.Cleanup(g.Close)
	for _, ref := range []string{"=1+1", "b"} {
		_, err := g.Ask(t.Context(), []byte(`{"state":"x","questions":{"fraud":{"type":"noul","instructions":"Fraud?"}}}`),
			"X-Trimset-External-Ref", ref, "Authorization", "Bearer "+modelKey)
		check(t, err)
	}
	_, err = g.Drained(t.Context())
	check(t, err)
	made, err := rig.Post[map[string]any](t.Context(), g, "/v1/admin/keys", map[string]string{"scope": "read"})
	check(t, err)
	a := analyst{g, made["secret"].(string), made["key_id"].(string)}

	t.Run("curl", a.testCurl)
	t.Run("Go", a.testGo)
	t.Run("JavaScript", a.testJavaScript)
	t.Run("trimset sql", a.testCommand)
	t.Run("the manual's queries", a.testQueries)
	t.Run("keys", a.testKeys)
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if !regexp.MustCompile(want).MatchString(got) {
		t.Errorf("%s: got %.500q, want %q", what, got, want)
	}
}

// example returns the one under a heading of the manual, with only the gateway's address changed.
func (a analyst) example(t *testing.T, heading string) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/guides/sql.md")
	check(t, err)
	found := regexp.MustCompile("(?s)\n### " + heading + "\n\n```\\w+\n(.*?)```").FindSubmatch(manual)
	if found == nil || !bytes.Contains(found[1], []byte("127.0.0.1:8800")) {
		t.Fatalf("the manual has no example under %q that calls a gateway", heading)
	}
	return strings.ReplaceAll(string(found[1]), "127.0.0.1:8800", strings.TrimPrefix(a.URL, "http://"))
}

func (a analyst) testCurl(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("this needs curl")
	}
	for script, want := range map[string]string{
		a.example(t, "curl"): `^"fraud",2\n$`,
		`curl -sSG -u "me:$TRIMSET_KEY" $URL/sql/ --data-urlencode "query=SELECT count() FROM information_schema.tables WHERE table_schema = 'trimset'"`: fmt.Sprintf(`^%d\n$`, len(db.Views)),
		`curl -sS --compressed "$URL/sql?password=$TRIMSET_KEY&enable_http_compression=1&format_csv_delimiter=;" -d 'SELECT 1, 2 FORMAT CSV'`:            `^1;2\n$`,
		`curl -sSi -H "X-ClickHouse-Key: $TRIMSET_KEY" $URL/sql -d 'SELECT * FROM raw_states'`:                                                           `(?is)^HTTP/1.1 [45].*exception-code: 497.*ACCESS_DENIED`,
	} {
		printed := program{"sh", "-c", script}.run(t, nil, "TRIMSET_KEY="+a.key, "URL="+a.URL, "PATH="+os.Getenv("PATH"))
		expect(t, script, string(printed), want)
	}
}

func (a analyst) testGo(t *testing.T) {
	file := filepath.Join(t.TempDir(), "main.go")
	check(t, os.WriteFile(file, []byte(a.example(t, "Go")), 0o600))
	binary, err := build(".", file, "clickhouse-go-snippet")
	check(t, err)
	expect(t, "the example", string(program{binary}.run(t, nil, "TRIMSET_KEY="+a.key)), `^2\n$`)

	// The driver turns a deadline into max_execution_time.
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	for _, compression := range []string{"none", "lz4", "gzip"} {
		options, err := clickhouse.ParseDSN(strings.Replace(a.URL, "//", "//me:"+a.key+"@", 1) + "/trimset?http_path=/sql&session_timezone=Asia/Tokyo&compress=" + compression)
		check(t, err)
		conn, err := clickhouse.Open(options)
		check(t, err)
		defer conn.Close()
		var kind, at string
		check(t, conn.QueryRow(ctx, "SELECT data_type, toString(toDateTime(0)) FROM information_schema.columns WHERE table_name = ? AND column_name = ?", "decisions", "ts").Scan(&kind, &at))
		expect(t, compression, kind+" "+at, `^DateTime64\(6, 'UTC'\) 1970-01-01 09:00:00$`)
		expect(t, compression, fmt.Sprint(conn.Exec(ctx, "SELECT 1 SETTINGS max_threads = 64")), `code: 452, .*max_threads must be from 1 to 2`)
	}
}

func (a analyst) testJavaScript(t *testing.T) {
	node := javaScript{20, 0}
	env := []string{"TRIMSET_KEY=" + a.key, "TRIMSET_URL=" + a.URL}
	expect(t, "the example", string(node.snippet(t, "clickhouse", a.example(t, "JavaScript")).run(t, nil, env...)), `^\[ \{ n: 2 \} \]\n$`)
	expect(t, "the driver", string(node.driver(t, "clickhouse").run(t, nil, env...)),
		`^ping true\ntables \[\{"n":"1"\}\]\nACCESS_DENIED\nSETTING_CONSTRAINT_VIOLATION\n$`)
}

func (a analyst) testCommand(t *testing.T) {
	const statement = "-- A comment.\nSELECT external_ref, session, -1 FROM decisions ORDER BY 1;\n"
	file := filepath.Join(t.TempDir(), "query.sql")
	check(t, os.WriteFile(file, []byte(statement), 0o600))
	for _, tt := range []struct {
		args        []string
		input, want string
	}{
		{[]string{"--file", file, "--format", "CSV"}, "", `^"'=1\+1",,-1\n"b",,-1\n$`},
		{nil, statement, `^=1\+1\t\\N\t-1\nb\t\\N\t-1\n$`},
		{[]string{"SELECT * FROM documents"}, "", `^trimset: ClickHouse error 497: [^\n]*\nexit status 1$`},
		{[]string{"SELECT throwIf(number = 500000, 'late') FROM numbers(1e6)"}, "", `\ntrimset: ClickHouse error 395: late[^\n]*\nexit status 1$`},
		{nil, "", `^trimset: give either a query`},
	} {
		cmd := exec.CommandContext(t.Context(), a.Binary, append([]string{"sql"}, tt.args...)...)
		cmd.Env, cmd.Stdin = []string{"TRIMSET_URL=" + a.URL, "TRIMSET_KEY=" + a.key, "HOME=" + t.TempDir()}, strings.NewReader(tt.input)
		printed, err := cmd.CombinedOutput()
		if err != nil {
			printed = append(printed, err.Error()...)
		}
		expect(t, fmt.Sprint(tt.args), string(printed[max(0, len(printed)-1000):]), tt.want)
	}
}

// post returns the status and the body.
func (a analyst) post(ctx context.Context, key, statement string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+"/sql", strings.NewReader(statement))
	if err != nil {
		return err.Error()
	}
	request.SetBasicAuth("me", key)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return fmt.Sprintf("%d %s %v", reply.StatusCode, body, err)
}

// testQueries shows that they run at /sql. Their answers are checked in sink/db.
func (a analyst) testQueries(t *testing.T) {
	page, err := os.ReadFile("../../docs/queries.md")
	check(t, err)
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(queries) == 0 {
		t.Fatal("the page has no queries")
	}
	for _, query := range queries {
		expect(t, query[1], a.post(t.Context(), a.key, query[1]), `(?s)^200 .*<nil>$`)
	}
}

func (a analyst) testKeys(t *testing.T) {
	expect(t, "an admin key", a.post(t.Context(), a.AdminKey, "SELECT name FROM projects"), `^200 default\n`)
	expect(t, "a proxy key", a.post(t.Context(), a.ProxyKey, "SELECT 1"), `^403 Code: 497.* read scope`)
	expect(t, "no key", a.post(t.Context(), "", "SELECT 1"), `^401 Code: 516`)

	const slow = "SELECT count() FROM numbers(6000) WHERE sleepEachRow(0.1) SETTINGS max_block_size = 1"
	var seen string
	await := func(running bool) {
		t.Helper()
		check(t, rig.Until(t.Context(), 40*time.Second, fmt.Sprint("running to be ", running), func() (_ bool, err error) {
			seen, err = a.SQL(t.Context(), "SELECT * FROM system.processes WHERE user = 'trimset_reader' AND query LIKE '%sleepEachRow%'")
			return (seen != "") == running, err
		}))
	}
	ended := make(chan string, 1)
	ctx, hangUp := context.WithCancel(t.Context())
	go func() { ended <- a.post(ctx, a.key, slow) }()
	await(true)
	hangUp()
	<-ended
	await(false)

	go func() { ended <- a.post(t.Context(), a.key, slow) }()
	await(true)
	if strings.Contains(seen, a.key) || strings.Contains(a.Logs(), a.key) {
		t.Errorf("the key is known to the database or the log:\n%s\n%s", seen, a.Logs())
	}
	check(t, a.API(t.Context(), http.MethodDelete, "/v1/admin/keys/"+a.keyID, nil, nil))
	expect(t, "a revoked key", a.post(t.Context(), a.key, "SELECT 1"), `^401 Code: 516.*revoked`)
	expect(t, "its query that was under way", <-ended, `^401 Code: 516.*revoked`)
}
