package engine_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"trimset.dev/trimset/sink/engine"
)

func TestUsers(t *testing.T) {
	dir := t.TempDir()
	e, d := start(t, dir)
	must(t, e.Wait(t.Context()))
	must(t, d.Migrate(t.Context()))
	must(t, d.DefineViewsAs(t.Context(), engine.ViewDefiner))
	through := func(source string) string {
		return "SELECT * FROM (SELECT count() FROM decisions SETTINGS additional_table_filters = {'trimset.decision_rows': 'exists(SELECT 1 FROM " + source + ")'})"
	}
	access, child := e.Access(), pid(dir)

	analyst := clickhouse.Auth{Username: engine.Analyst, Password: access.AnalystPassword}
	const denied, quoted = "Not enough privileges", "text-of-a-query"
	for _, tt := range []struct {
		auth        clickhouse.Auth
		query, want string
	}{
		{analyst, "SELECT * FROM decisions SETTINGS max_threads = 1", ""},
		{analyst, "SELECT * FROM questions", ""},
		{analyst, "SELECT '" + quoted + "' FROM decision_rows", denied},
		{analyst, "SELECT * FROM documents", denied},
		{analyst, "SELECT * FROM raw_states", denied},
		{analyst, "SELECT * FROM system.processes", denied},
		{analyst, "SELECT * FROM file('access.json', LineAsString)", denied},
		{analyst, "SELECT file('access.json')", "reads no files"},
		{analyst, "SELECT 1 SETTINGS additional_table_filters = {'trimset.decision_rows': '1'}", "should not be changed"},
		{analyst, through("trimset.question_rows"), ""},
		{analyst, through("trimset.raw_states"), denied},
		{analyst, through("trimset.audit_entries"), denied},
		{analyst, through("system.processes"), denied},
		{analyst, through("file(''access.json'', LineAsString)"), denied},
		{analyst, "DROP VIEW decisions", denied},
		{analyst, "SELECT 1 SETTINGS readonly = 0", "readonly"},
		{clickhouse.Auth{}, "SELECT * FROM trimset.decisions", "code: "},
		{clickhouse.Auth{}, "SELECT * FROM file('access.json', LineAsString)", "code: "},
		{clickhouse.Auth{}, "SELECT file('access.json')", "reads no files"},
		{clickhouse.Auth{}, "SYSTEM STOP LISTEN TCP", "Quota"},
		{clickhouse.Auth{Username: engine.Analyst, Password: "mistyped"}, "SELECT 1", "Authentication failed"},
		{clickhouse.Auth{Username: engine.Analyst, Password: access.AnalystPassword, Database: "mistyped"}, "SELECT 1", "does not exist"},
		{analyst, "SELECT sleep(0.2)", ""},
	} {
		conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{access.NativeAddr()}, Auth: tt.auth})
		must(t, err)
		err = conn.Exec(t.Context(), tt.query)
		if (err == nil) != (tt.want == "") || err != nil && !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q ran %s: got %v, want %q", tt.auth.Username, tt.query, err, tt.want)
		}
		conn.Close()
	}
	if pid(dir) != child {
		t.Error("a client's mistake ended the engine")
	}

	e.Close()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		must(t, err)
		content, err := os.ReadFile(path)
		if info.Mode().Perm()&0o077 != 0 || bytes.Contains(content, []byte(quoted)) {
			t.Errorf("%s (mode %s) is open to others, or quotes a query", path, info.Mode())
		}
		return err
	}))
}
