package doctor_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/doctor"
)

func failures(t *testing.T, d *db.DB) (names string) {
	t.Helper()
	for f := range doctor.Examine(t.Context(), d) {
		if f.Err != nil {
			names += f.Name + ";"
			t.Logf("%s: %v", f.Name, f.Err)
		}
	}
	return names
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestItNamesWhatIsWrongAndLeavesNothing(t *testing.T) {
	server := chtest.Start(t)
	if got := failures(t, must(db.Open(server.DSN()))); got != "schema;" {
		t.Errorf("with no tables it fails %q", got)
	}
	d := server.DB()
	var left uint64
	if got := failures(t, d); got != "" || d.QueryRow(t.Context(), "SELECT count() FROM merge('^(documents|raw_states)$')").Scan(&left) != nil || left != 0 {
		t.Errorf("on a sound server it fails %q, and leaves %d rows", got, left)
	}
	if err := d.Exec(t.Context(), "ALTER TABLE raw_states MODIFY SETTING non_replicated_deduplication_window = 0"); err != nil {
		t.Fatal(err)
	}
	if got := failures(t, d); got != "deduplication;" {
		t.Errorf("with no window it fails %q", got)
	}
}

func TestTheDocumentedGrantsSuffice(t *testing.T) {
	var documented []string
	for line := range strings.Lines(string(must(os.ReadFile("../../docs/guides/clickhouse.md")))) {
		if grant, ok := strings.CutSuffix(strings.TrimSpace(line), " TO trimset;"); ok {
			documented = append(documented, "<query>"+grant+"</query>")
		}
	}
	server := chtest.Start(t)
	user := func(name string, grants []string) string {
		return fmt.Sprintf("<%s><password_sha256_hex>%x</password_sha256_hex><networks><ip>127.0.0.1</ip></networks><grants>%s</grants></%[1]s>",
			name, sha256.Sum256([]byte("secret")), strings.Join(grants, ""))
	}
	server.Configure("users.d/more.xml", "<clickhouse><users>"+user("whole", documented)+user("half", documented[:1])+"</users></clickhouse>")
	open := func(name string) *db.DB {
		d := must(db.Open("clickhouse://" + name + ":secret@" + server.Access().NativeAddr()))
		t.Cleanup(func() { d.Close() })
		return d
	}
	whole := open("whole")
	if err := whole.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := failures(t, whole); got != "" {
		t.Errorf("with the documented grants it fails %q", got)
	}
	if got := failures(t, open("half")); got != "grants;deletion;" {
		t.Errorf("with too few it fails %q", got)
	}
}
