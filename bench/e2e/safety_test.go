package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/bench/mock"
	"trimset.dev/trimset/bench/traffic"
)

// post returns the status of a call, or 0 if the gateway hung up on it.
func (s *scene) post(path string, body []byte, header http.Header) int {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL+path, bytes.NewReader(body))
	check(s.t, err)
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// eachFile yields the files of the data folder, which may vanish meanwhile.
func (s *scene) eachFile(yield func(place string, content []byte)) {
	s.t.Helper()
	check(s.t, filepath.WalkDir(s.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			yield(path, content)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
}

// eachTable yields the rows as text, because the tables' files are compressed.
func (s *scene) eachTable(yield func(place string, content []byte)) {
	s.t.Helper()
	d := s.tables()
	var names []string
	check(s.t, d.QueryRow(s.t.Context(), "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase()").Scan(&names))
	for _, name := range names {
		var rows string
		query := fmt.Sprintf("SELECT arrayStringConcat(groupArray(formatRow('TSVRaw', *))) FROM `%s`", name)
		check(s.t, d.QueryRow(s.t.Context(), query).Scan(&rows))
		yield("table "+name, []byte(rows))
	}
}

func TestSecretsStayOutOfLogsFilesAndTables(t *testing.T) {
	const (
		vendorKey  = "zv_live_callers-own-key"
		state      = "a-state-that-is-private"
		unknownKey = "tsp_0000000000000000000000000000000000000000000"
		stored     = "a-reference-that-is-stored" // shows that the search can find
	)
	s := newScene(t, mock.Settings{Key: vendorKey})
	body := traffic.Request(state)
	header := func(key string) http.Header {
		return http.Header{"X-Trimset-Key": {key}, "Authorization": {"Bearer " + vendorKey}, "X-Trimset-External-Ref": {stored}}
	}
	expect := func(status int, path string, body []byte, header http.Header) {
		t.Helper()
		if got := s.post(path, body, header); got != status {
			t.Fatalf("%s: got status %d, want %d", body, got, status)
		}
	}
	var found bool
	search := func(place string, content []byte) {
		for _, secret := range []string{vendorKey, state, unknownKey, s.ProxyKey, s.AdminKey} {
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds %s", place, secret)
			}
		}
		found = found || bytes.Contains(content, []byte(stored))
	}
	searchAll := func(name string, each func(func(string, []byte))) {
		found = false
		each(search)
		if !found {
			t.Errorf("the search of the %s missed a value that is stored", name)
		}
	}

	expect(200, traffic.Path, body, header(s.ProxyKey))
	expect(200, "/p/"+s.ProxyKey+traffic.Path, body, http.Header{"Authorization": {"Bearer " + vendorKey}})
	searchAll("files", s.eachFile)
	expect(400, traffic.Path, body[:len(body)-1], header(s.ProxyKey))
	expect(401, traffic.Path, body, header(unknownKey))
	expect(401, "/p/"+unknownKey+traffic.Path, body, http.Header{})
	expect(404, "/p/"+s.ProxyKey+"/nowhere", body, http.Header{})
	expect(401, traffic.Path, body, http.Header{"Authorization": {"Bearer " + s.ProxyKey}})
	check(t, s.model.Set(mock.Settings{ErrorRate: 1}))
	expect(500, traffic.Path, body, header(s.ProxyKey))
	check(t, s.model.Set(mock.Settings{}))
	s.activate()
	check(t, s.model.Close())
	expect(502, "/p/"+s.ProxyKey+traffic.Path, body, http.Header{"Authorization": {"Bearer " + vendorKey}})

	s.drained()
	searchAll("tables", s.eachTable)
	check(t, s.Stop())
	s.eachFile(search)
	search("the log", []byte(s.Logs()))
	info, err := os.Stat(filepath.Join(s.DataDir, "secret"))
	check(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the secret's file has mode %v", info.Mode())
	}
}

func TestBadBodiesLeaveTheGatewayWorking(t *testing.T) {
	var member bytes.Buffer
	zipper := gzip.NewWriter(&member)
	_, err := zipper.Write(make([]byte, 1<<20))
	check(t, errors.Join(err, zipper.Close()))

	s := newScene(t, mock.Settings{})
	s.activate()
	for _, c := range []struct {
		name, encoding string
		body           []byte
		status         int
	}{
		{"empty", "", nil, 400},
		{"cut short", "", []byte(`{"state":"`), 400},
		{"deeply nested", "", []byte(`{"state":` + strings.Repeat("[", 1<<19)), 400},
		{"false encoding", "gzip", []byte("{}"), 400},
		{"800 MiB when unzipped", "gzip", bytes.Repeat(member.Bytes(), 800), 413},
		{"oversized", "", make([]byte, 8<<20+1), 413},
	} {
		header := http.Header{"X-Trimset-Key": {s.ProxyKey}}
		if c.encoding != "" {
			header.Set("Content-Encoding", c.encoding)
		}
		if got := s.post(traffic.Path, c.body, header); got != c.status {
			t.Errorf("%s: got status %d, want %d", c.name, got, c.status)
		}
	}
	ids := s.gated(10)
	s.drained()
	s.expectExactly(ids)

	if runtime.GOOS == "linux" {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
		check(t, err)
		peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
		if err != nil || peak > 400<<10 {
			t.Errorf("the gateway's memory reached %d KiB, %v", peak, err)
		}
	}
}

func TestSecondServerIsRefused(t *testing.T) {
	s := newScene(t, mock.Settings{})
	s.activate()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	second := s.Command(ctx, "serve")
	out, _ := second.CombinedOutput()
	if second.ProcessState.ExitCode() != 1 || !bytes.Contains(out, []byte(s.DataDir)) {
		t.Errorf("the second server ended with %v and did not name the folder: %s", second.ProcessState, out)
	}
	ids := s.gated(10)
	s.drained()
	s.expectExactly(ids)
}
