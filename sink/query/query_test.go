package query_test

import (
	"strings"
	"testing"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/query"
)

func TestRun(t *testing.T) {
	server := chtest.Start(t)
	access := server.Access()
	overHTTP, err := db.Open(strings.NewReplacer("clickhouse:", "http:", access.NativeAddr(), access.HTTPAddr()).Replace(server.DSN()))
	if err != nil {
		t.Fatal(err)
	}
	defer overHTTP.Close()

	for protocol, d := range map[string]*db.DB{"native": server.DB(), "http": overHTTP} {
		for _, tt := range []struct{ statement, format, want, wantErr string }{
			{"SELECT count(), 'a\tb?' FROM decisions;", query.Plain, "0\ta\\tb?\n", ""},
			{"SELECT 1 AS n", "CSVWithNames", "\"n\"\n1\n", ""},
			{"SELECT 1 AS n", query.Table, "   ┌─n─┐\n1. │ 1 │\n   └───┘\n", ""},
			{`SELECT NULL, '', -1, '-1', '=A1', 'a"=b', '"=c', '@\n', ['+']`, "CSV", `,"",-1,"'-1","'=A1","a""=b","""=c","'@` + "\n\",\"['+']\"\n", ""},
			{"SELECT 1", "Nonsense", "", "Nonsense"},
			{"SELEC 1", query.Plain, "", "Syntax error"},
			{"DROP VIEW decisions", query.Plain, "", "readonly"},
			{"INSERT INTO documents (id) SELECT 'x'", query.Plain, "", "readonly"},
			{"INSERT INTO FUNCTION file('out.csv') SELECT 1", query.Plain, "", "readonly"},
			{"TRUNCATE documents SETTINGS readonly = 0", query.Plain, "", "readonly"},
		} {
			var out strings.Builder
			err := query.Run(t.Context(), d, &out, tt.statement, tt.format)
			if out.String() != tt.want || (err == nil) != (tt.wantErr == "") {
				t.Errorf("%s: %s: got %q, %v", protocol, tt.statement, out.String(), err)
			} else if err != nil && (!strings.Contains(err.Error(), tt.wantErr) || strings.Contains(err.Error(), "\n")) {
				t.Errorf("%s: %s: got %q, want one line with %q", protocol, tt.statement, err, tt.wantErr)
			}
		}
		var out strings.Builder
		if err := query.Run(t.Context(), d, &out, `SELECT '\x1b[2J' AS text`, query.Table); err != nil || !strings.Contains(out.String(), "\uFFFD[2J") {
			t.Errorf("%s: an escape sequence gave %q, %v", protocol, out.String(), err)
		}
	}
}
