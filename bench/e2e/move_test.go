package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
	"trimset.dev/trimset/sink/query"
	"trimset.dev/trimset/sink/store"
)

// storedTimes sums up what a guarantee rests on besides the rows' content.
const storedTimes = `SELECT
	(SELECT sum(seniority) FROM decision_rows FINAL WHERE external_ref != 'late'),
	(SELECT (count(), sum(seniority)) FROM outcome_rows FINAL),
	(SELECT (count(), sum(sipHash64(version, written_at, body))) FROM documents WHERE kind LIKE 'polic%'),
	(SELECT count() FROM decision_refs FINAL WHERE external_ref != 'late'), (SELECT count() FROM labeled_decisions), (SELECT count() FROM questions)`

func TestABackupARestoreAndAMove(t *testing.T) {
	s := newScene(t, mock.Settings{})
	s.activate()
	ids := s.gated(5, "X-Trimset-External-Ref", "case")
	s.gated(3, "X-Trimset-External-Ref", "erased")
	s.teach(`{"spam":{"type":"noul"}}`, 10)
	key := s.admin(http.MethodPost, "/v1/admin/keys", `{"scope":"proxy"}`)
	s.run("label,p\nyes,0.1\nno,0.9\n", "import", "-", "--question", "past", "--model", "m", "--name", "swapped")
	check(t, store.New(s.tables()).RefreshRollups(t.Context()))

	// While inserts fail, calls stay in the spool.
	set := func(setting string) {
		check(t, s.tables().Exec(t.Context(), "ALTER TABLE decision_rows MODIFY SETTING "+setting))
	}
	set("parts_to_throw_insert = 1")
	ids = append(ids, s.gated(2)...)
	s.admin(http.MethodPatch, "/v1/admin/project", `{"privacy":{"store_raw_state":true}}`)
	file := filepath.Join(t.TempDir(), "backup")
	s.exec(true, nil, "backup", file)
	set("parts_to_throw_insert = 3000")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is not private: %v, %v", info, err)
	}
	s.refused("exists", nil, "backup", file)
	s.refused("--replace", nil, "restore", file)
	s.refused("not a whole backup", nil, "restore", "--replace", binary)

	s.gated(1)
	s.drained()
	check(t, s.API(t.Context(), http.MethodDelete, fmt.Sprint("/v1/admin/keys/", key["key_id"]), nil, nil))
	s.AdminKey = s.newKey("admin", "since the backup")
	s.admin(http.MethodPatch, "/v1/admin/project", `{"retention_days":7,"privacy":{"store_raw_state":false}}`)
	check(t, s.Activate(t.Context(), rig.Policy{Question: traffic.Question, Model: mock.DefaultVersion, Threshold: 0.8}))
	s.run("", "batches", "withdraw", "swapped", "--reason", "the columns were swapped")
	s.admin(http.MethodPost, "/v1/admin/deletions", `{"external_ref":"erased"}`)
	ids = append(ids, s.askDuringRestore(file))

	s.until("the settings of the backup", func() (bool, error) {
		time.Sleep(200 * time.Millisecond) // The engine is starting.
		var p struct{ Settings map[string]any }
		return s.API(t.Context(), http.MethodGet, "/v1/admin/project", nil, &p) == nil && p.Settings["retention_days"] == 400.0, nil
	})
	proxyKey := s.ProxyKey
	s.ProxyKey = fmt.Sprint(key["secret"])
	s.until("the revoked key to be refused", func() (bool, error) {
		_, err := s.Ask(t.Context(), traffic.Request("revoked"))
		if err == nil {
			return false, errors.New("it works")
		}
		return strings.Contains(err.Error(), "401 Unauthorized"), nil // and not 503, as while the database is away
	})
	s.ProxyKey = proxyKey
	ids = append(ids, s.gated(1)...)
	s.expectCounted(s.tables(), ids)
	if got := s.sql("SELECT count() FROM audit_entries WHERE action = 'key.revoke'"); got != "1" {
		t.Errorf("the audit log has %s revocations", got)
	}

	const withdrawn = `SELECT state, (SELECT count() FROM decisions WHERE model_requested = 'import'), (SELECT count() FROM outcomes) FROM batches`
	if got := s.sql(withdrawn); got != "withdrawn\t0\t10" {
		t.Errorf("the withdrawn batch's state, its decisions and all the outcomes are %q", got)
	}

	const kept = `SELECT toString(((SELECT count() FROM audit_entries WHERE action = 'database.restore'),
		(SELECT arraySort(groupArray((version, state))) FROM policies)))`
	if got := s.sql(kept); strings.ReplaceAll(got, `\`, "") != "(1,[(1,'active'),(2,'retired')])" {
		t.Errorf("the restores in the audit log, and the policies, are %s", got)
	}
	if got := fmt.Sprint(s.admin(http.MethodGet, "/v1/admin/project", "")); !strings.Contains(got, "store_raw_state:false") {
		t.Errorf("raw states are stored again: %s", got)
	}

	server := chtest.Start(t)
	dsn := []string{"TRIMSET_CLICKHOUSE_DSN=" + server.DSN()}
	s.refused("stop the gateway", dsn, "move")
	before := s.sql(storedTimes)
	set("parts_to_throw_insert = 1")
	ids = append(ids, s.gated(2, "X-Trimset-External-Ref", "late")...)
	s.Kill()
	s.until("the engine to end too", func() (bool, error) { return s.tables().Ping(t.Context()) != nil, nil })
	leave := sync.OnceFunc(borrow(t, s.DataDir))
	defer leave()
	set("parts_to_throw_insert = 3000")
	s.refused("trimset spool drain", []string{"TRIMSET_SECRET=one that knows no deletion"}, "secret", "change")

	// The first move breaks off after the decisions.
	target := server.DB()
	check(t, target.Exec(t.Context(), "ALTER TABLE outcome_rows ADD CONSTRAINT broken CHECK outcome_key = ''"))
	s.refused("write outcome_rows", dsn, "move")
	s.Env = append(s.Env, dsn[0], "TRIMSET_SECRET_FILE="+filepath.Join(s.DataDir, "secret"))
	s.refused("run trimset move again", nil, "serve")
	check(t, target.Exec(t.Context(), "ALTER TABLE outcome_rows DROP CONSTRAINT broken"))
	leave()
	s.exec(true, nil, "move")
	if engine.HasTables(filepath.Join(s.DataDir, "engine")) {
		t.Error("the move left a copy that deletions do not reach")
	}

	check(t, s.Restart(t.Context()))
	if after := s.sql(storedTimes); after != before {
		t.Errorf("the move made %s of %s", after, before)
	}
	ids = append(ids, s.gated(1)...)
	s.expectCounted(target, ids)
	check(t, s.Stop())
	s.refused("no embedded database", nil, "move")
}

// askDuringRestore replaces the database, and returns the id of a decision that is made while the new tables are built.
func (s *scene) askDuringRestore(file string) string {
	s.t.Helper()
	var out strings.Builder
	restore := s.Command(s.t.Context(), "restore", "--replace", file)
	restore.Stdout, restore.Stderr = &out, &out
	check(s.t, restore.Start())
	s.until("the restore to begin", func() (bool, error) {
		_, err := os.Stat(filepath.Join(s.DataDir, "restoring"))
		return err == nil, nil
	})
	reply, err := s.Ask(s.t.Context(), traffic.Request("during the restore"))
	if err := errors.Join(err, restore.Wait()); err != nil {
		s.t.Fatalf("%v\n%s", err, &out)
	}
	return reply.DecisionID
}

// expectCounted is expectExactly, and also holds the rollups to the rows.
func (s *scene) expectCounted(d *db.DB, ids []string) {
	s.t.Helper()
	s.drained()
	s.expectExactly(ids)
	check(s.t, store.New(d).RefreshRollups(s.t.Context()))
	if got := s.sql("SELECT (SELECT sum(decisions) FROM decisions_hourly) - count() FROM decisions"); got != "0" {
		s.t.Errorf("the rollups count %s decisions too many", got)
	}
}

// borrow runs the engine of a data folder that has no gateway.
func borrow(t *testing.T, dataDir string) (leave func()) {
	t.Helper()
	_, leave, err := engine.Borrow(t.Context(), engine.Config{Dir: filepath.Join(dataDir, "engine"), Library: os.Getenv("TRIMSET_ENGINE"), Log: zap.NewNop()})
	check(t, err)
	return leave
}

// expectRestorable backs up the release before it is migrated, and restores that into an empty folder.
func (r *release) expectRestorable(digests map[string]string) {
	t := r.t
	s := &scene{t: t, Gateway: &rig.Gateway{Config: rig.Config{Binary: binary, DataDir: t.TempDir()}}}
	check(t, os.Symlink(filepath.Dir(filepath.Clean(r.sql("SELECT path FROM system.disks"))), filepath.Join(s.DataDir, "engine")))
	check(t, os.WriteFile(filepath.Join(s.DataDir, "secret"), []byte(r.keys.Secret), 0o600))
	file := filepath.Join(t.TempDir(), "backup")
	s.exec(true, nil, "backup", file)

	s.DataDir = filepath.Join(t.TempDir(), "new")
	s.exec(true, nil, "restore", file)
	if secret, _ := os.ReadFile(filepath.Join(s.DataDir, "secret")); strings.TrimSpace(string(secret)) != r.keys.Secret {
		t.Error("the secret was not restored")
	}
	defer borrow(t, s.DataDir)()
	d := s.tables()
	for statement, want := range digests {
		if strings.HasSuffix(statement, " documents") {
			statement += " WHERE kind != 'restore'"
		} else if strings.HasSuffix(statement, " audit_entries") {
			statement += " WHERE action != 'database.restore'"
		}
		var got strings.Builder
		check(t, query.Run(t.Context(), d, &got, statement, query.Plain))
		if !slices.Equal(strings.Fields(got.String()), strings.Fields(want)) {
			t.Errorf("%s gives %s after a restore, and gave %s", statement, got.String(), want)
		}
	}
}
