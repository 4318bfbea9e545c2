package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/control"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
)

func (s *scene) admin(method, path, body string) (reply map[string]any) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.AdminKey)
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	check(s.t, json.NewDecoder(response.Body).Decode(&reply))
	if response.StatusCode >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %s: %v", method, path, response.Status, reply)
	}
	return reply
}

// filesWith returns the files of the data folder that hold text.
func (s *scene) filesWith(text string) (paths []string) {
	s.t.Helper()
	check(s.t, filepath.WalkDir(s.DataDir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		if bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return paths
}

func TestADeletedReferenceLeavesTheDisk(t *testing.T) {
	s := newScene(t, mock.Settings{})
	d := s.tables()
	// Stored plainly, so that a search of the files finds every copy.
	holders := []string{"decision_rows", "decision_refs", "raw_states", "outcome_rows"}
	for _, table := range holders {
		check(t, d.Exec(t.Context(), "ALTER TABLE "+table+" MODIFY COLUMN external_ref CODEC(NONE)"))
	}
	check(t, d.Exec(t.Context(), "ALTER TABLE raw_states MODIFY COLUMN state CODEC(NONE)"))
	s.admin("PATCH", "/v1/admin/project", `{"privacy":{"store_raw_state":true}}`)

	ref, state, other := rand.Text(), rand.Text(), rand.Text()
	ask := func(state, ref string) {
		_, err := s.Ask(t.Context(), traffic.Request(state), "X-Trimset-External-Ref", ref)
		check(t, err)
	}
	ask(state, ref)
	ask("another state", other)
	s.drained()
	s.admin("POST", "/v1/outcomes", fmt.Sprintf(
		`{"outcomes":[{"schema":"outcome/1","outcome_id":%[1]q,"external_ref":%[1]q,"question":"not-asked","label":true,"source":"downstream","observed_at":%q}]}`,
		ref, time.Now().UTC().Format(time.RFC3339)))
	for _, table := range holders {
		var id string
		check(t, d.QueryRow(t.Context(), "SELECT toString(uuid) FROM system.tables WHERE database = currentDatabase() AND name = ?", table).Scan(&id))
		s.until("the reference to be found in the files of "+table, func() (bool, error) {
			return slices.ContainsFunc(s.filesWith(ref), func(path string) bool {
				return strings.Contains(path, id) || strings.Contains(path, "/"+table+"/")
			}), nil
		})
	}
	if len(s.filesWith(state)) == 0 {
		t.Fatal("the raw state is in no file before the deletion")
	}

	ask(state, ref) // still in the spool
	s.admin("POST", "/v1/admin/deletions", fmt.Sprintf(`{"external_ref":%q}`, ref))
	var job map[string]any
	s.until("the deletion to end", func() (bool, error) {
		job = s.admin("GET", "/v1/admin/jobs/1", "")
		return job["finished_at"] != nil, nil
	})
	if left := slices.Concat(s.filesWith(ref), s.filesWith(state)); job["status"] != "succeeded" || len(left) > 0 {
		t.Errorf("after %v, what was deleted is in %q", job, left)
	}
	var replaced uint64
	check(t, d.QueryRow(t.Context(), "SELECT count() FROM system.parts WHERE NOT active AND rows > 0 AND data_version = min_block_number AND table IN (?)", holders).Scan(&replaced))
	if replaced > 0 {
		t.Errorf("%d replaced parts are left", replaced)
	}
	if strings.Contains(s.Logs(), ref) {
		t.Error("the reference is in the log")
	}
	if left := s.sql("SELECT external_ref FROM decisions UNION ALL SELECT external_ref FROM outcomes"); left != other {
		t.Errorf("the views have the references %q, want %q", left, other)
	}
}

func TestADeletionCountsRightAcrossAKill(t *testing.T) {
	chtest.Long(t)
	s := newScene(t, mock.Settings{})
	s.activate()
	headers := []string{"X-Trimset-External-Ref", "ann", "X-Trimset-Session", "errand"}
	s.gated(3, headers[:2]...)
	s.gated(2, headers[2:]...)
	s.drained()
	d := s.tables()
	counted := func(want uint64) {
		s.until(fmt.Sprint("the rollups to count ", want), func() (bool, error) {
			var n uint64
			err := errors.Join(store.New(d).RefreshRollups(t.Context()), d.QueryRow(t.Context(), "SELECT sum(decisions) FROM decisions_hourly").Scan(&n))
			return n == want, err
		})
	}
	counted(6)

	s.admin("POST", "/v1/admin/deletions", `{"external_ref":"ann"}`)
	s.admin("POST", "/v1/admin/deletions", `{"session":"errand"}`)
	s.until("both tombstones", func() (bool, error) {
		stored, err := d.All(t.Context(), tombstone.Kind)
		return len(stored) == 2, err
	})
	s.Kill()
	s.until("the engine to end too", func() (bool, error) { return d.Ping(t.Context()) != nil, nil })
	// Before the jobs go on, an insert sweeps for the tombstones, as one does that repeats a batch.
	defer borrow(t, s.DataDir)()
	secret, err := control.LoadSecret(s.DataDir)
	check(t, err)
	stored, err := db.DecodeAll[tombstone.Tombstone](d.All(t.Context(), tombstone.Kind))
	check(t, err)
	for _, grave := range stored {
		_, err := tombstone.NewGuard(d, secret).Sweep(t.Context(), grave)
		check(t, err)
	}
	check(t, s.Restart(t.Context()))

	for id, want := range map[string]string{"1": "map[deleted:3]", "2": "map[deleted:2]"} {
		var job map[string]any
		s.until("the deletion to end", func() (bool, error) {
			time.Sleep(500 * time.Millisecond) // Its lease has to run out, and each look costs a query.
			job = s.admin("GET", "/v1/admin/jobs/"+id, "")
			return job["finished_at"] != nil, nil
		})
		if fmt.Sprint(job["result"]) != want {
			t.Errorf("got %v, want %s", job, want)
		}
	}
	counted(1)
}
