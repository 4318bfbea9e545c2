package trimset_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"trimset.dev/trimset/gate"
	trimset "trimset.dev/trimset/sdk/go"
)

const (
	request = `{"model":"asked","state":{"note":"a private matter"},
		"questions":{"team":{"instructions":"Which team?","options":["returns","billing","abuse"]}}}`
	response = `{"model":"plain","answers":{"team":{"probabilities":{"abuse":0.1,"billing":0.7,"returns":0.2}}}}`
)

var exchange = trimset.Exchange{Request: []byte(request), Response: []byte(response)}

// asking returns a call about the question "fraud". With no other wording, it is the main bundle's.
func asking(wording, state string, p float64) trimset.Exchange {
	var definition struct{ Instructions, Noul json.RawMessage }
	must(0, json.Unmarshal([]byte(must(gate.Load(bundles["main"], nil)).Question("fraud").Definition()), &definition))
	if wording != "" {
		definition.Instructions = must(json.Marshal(wording))
	}
	return trimset.Exchange{
		Request: fmt.Appendf(nil, `{"state":%s,"questions":{"fraud":{"type":"noul","instructions":%s,"criteria":%s}}}`,
			state, definition.Instructions, definition.Noul),
		Response: fmt.Appendf(nil, `{"model":"plain","answers":{"fraud":{"noul":%v}}}`, p),
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func readVectors[T any](folder, name string) (file T) {
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, name+".json"))), &file))
	return file
}

var bundles = readVectors[struct{ Bundles map[string]json.RawMessage }]("../../vectors", "gate").Bundles

// A standIn is a scripted gateway, for the faults that a real one cannot be
// told to have. bench/e2e has the real one.
type standIn struct {
	*httptest.Server
	tb testing.TB

	mu       sync.Mutex
	bundle   []byte             // nil while it is down
	absence  int                // the status of a poll then; 503 unless it is set
	script   []http.HandlerFunc // for the next batches
	status   int                // for those after them
	etags    []string
	bodies   [][]byte
	warnings []string // but for those in byName
	byName   []string // of a gate with no definition, which most tests use
}

func newStandIn(tb testing.TB, bundle []byte) *standIn {
	tb.Helper()
	s := &standIn{tb: tb, bundle: bundle}
	s.Server = httptest.NewServer(s)
	tb.Cleanup(s.Close)
	return s
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method == http.MethodGet {
		s.etags = append(s.etags, r.Header.Get("If-None-Match"))
		var stated struct{ ETag string }
		switch {
		case json.Unmarshal(s.bundle, &stated) != nil:
			w.WriteHeader(cmp.Or(s.absence, http.StatusServiceUnavailable))
		case r.Header.Get("If-None-Match") == `"`+stated.ETag+`"`:
			w.WriteHeader(http.StatusNotModified)
		default:
			_, _ = w.Write(s.bundle)
		}
		return
	}
	s.bodies = append(s.bodies, must(io.ReadAll(r.Body)))
	if len(s.script) == 0 {
		w.WriteHeader(cmp.Or(s.status, http.StatusOK))
		return
	}
	s.script[0](w, r)
	s.script = s.script[1:]
}

// Write takes a line of the client's log.
func (s *standIn) Write(line []byte) (int, error) {
	list := &s.warnings
	if bytes.Contains(line, []byte("by name alone")) {
		list = &s.byName
	}
	s.with(func() { *list = append(*list, string(line)) })
	return len(line), nil
}

func (s *standIn) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// until calls done with the lock held.
func (s *standIn) until(done func() bool) {
	s.tb.Helper()
	for deadline, ok := time.Now().Add(time.Minute), false; ; time.Sleep(2 * time.Millisecond) {
		s.with(func() { ok = done() })
		if ok {
			return
		} else if time.Now().After(deadline) {
			s.tb.Fatal("waited in vain")
		}
	}
}

// client has its first bundle, if there is one to have.
func (s *standIn) client(opts trimset.Options) *trimset.Client {
	opts.Logger = slog.New(slog.NewTextHandler(s, nil))
	c := must(trimset.New(s.URL, "tsi_test", opts))
	s.tb.Cleanup(func() { _ = c.Close() })
	if s.bundle != nil {
		must(0, c.WaitForPolicies(s.tb.Context()))
	}
	return c
}

// delivered returns all the items of a kind that were ever sent.
func (s *standIn) delivered(c *trimset.Client, kind string) []map[string]any {
	s.tb.Helper()
	return s.deliveredLess(0, c, kind)
}

// deliveredLess is delivered for a client that has dropped items.
func (s *standIn) deliveredLess(dropped int, c *trimset.Client, kind string) (items []map[string]any) {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(s.tb.Context(), 30*time.Second)
	defer cancel()
	err := c.Flush(ctx)
	if ctx.Err() != nil || (err != nil) != (dropped > 0) || (err != nil) != errors.Is(err, trimset.ErrDropped) || c.Dropped() != dropped {
		s.tb.Fatalf("the flush gave %v with %d dropped, want %d", err, c.Dropped(), dropped)
	}
	s.with(func() {
		for _, body := range s.bodies {
			var lists map[string]json.RawMessage
			var list []map[string]any
			must(0, json.Unmarshal(body, &lists))
			if lists[kind] != nil {
				must(0, json.Unmarshal(lists[kind], &list))
			}
			items = append(items, list...)
		}
	})
	return items
}

func expect(t *testing.T, got, want map[string]any) {
	t.Helper()
	for name, value := range want {
		if a, b := must(json.Marshal(got[name])), must(json.Marshal(value)); string(a) != string(b) {
			t.Errorf("%s is %s, want %s", name, a, b)
		}
	}
}
