package upstream_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"trimset.dev/trimset/proxy/internal/http1"
	"trimset.dev/trimset/proxy/upstream"
)

// A model counts its calls and its connections.
type model struct {
	*httptest.Server
	calls, conns atomic.Int32
}

func newModel(t *testing.T, handler http.HandlerFunc) *model {
	t.Helper()
	m := new(model)
	m.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.calls.Add(1)
		handler(w, r)
	}))
	m.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			m.conns.Add(1)
		}
	}
	t.Cleanup(m.Close)
	return m
}

func started(t *testing.T, handler http.HandlerFunc) *model {
	t.Helper()
	m := newModel(t, handler)
	m.Start()
	return m
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func clientOf(t *testing.T, variables ...string) *upstream.Client {
	t.Helper()
	configs, err := fromEnv(variables...)
	if err != nil {
		t.Fatal(err)
	}
	c := upstream.NewClient(configs[0])
	t.Cleanup(func() { c.CloseIdle(); c.CloseIdle() })
	return c
}

// post returns the status and the body, or "failed".
func post(c *upstream.Client, body string) string {
	var resp http1.Message
	req := upstream.Request{Method: []byte("POST"), Target: []byte("/"), Body: []byte(body), Meanwhile: func() {}}
	if c.Do(&req, &resp, time.Now().Add(time.Minute)) != nil {
		return "failed"
	}
	return fmt.Sprintf("%d %s", resp.Status, resp.Body)
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if got, want := fmt.Sprint(got), fmt.Sprint(want); got != want {
		t.Errorf("%s = %.100s, want %.100s", what, got, want)
	}
}

func TestBodiesOfEverySizeShareOneConnection(t *testing.T) {
	plain, secure := started(t, echo), newModel(t, echo)
	secure.StartTLS()
	roots := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, m := range []*model{plain, secure} {
		c := clientOf(t, "A_URL="+m.URL, "A_CA_FILE="+roots)
		for _, size := range []int{0, 1, 100 << 10, 8 << 20, 1} {
			body := strings.Repeat("x", size)
			expect(t, "reply", post(c, body), "200 "+body)
		}
		expect(t, "connections", m.conns.Load(), 1)
	}
	expect(t, "with an unknown authority", post(clientOf(t, "A_URL="+secure.URL), "x"), "failed")
}

func TestIPv6(t *testing.T) {
	ln, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	m := newModel(t, echo)
	m.Listener.Close()
	m.Listener = ln
	m.Start()
	expect(t, "reply", post(clientOf(t, "A_URL="+m.URL), "x"), "200 x")
}

func TestOnlyAStaleConnectionCausesASecondSend(t *testing.T) {
	m := started(t, echo)
	c := clientOf(t, "A_URL="+m.URL)
	post(c, "first")
	m.CloseClientConnections()
	expect(t, "after the model closed the connection", post(c, "second"), "200 second")

	fresh := started(t, hangUp)
	expect(t, "a new connection that closes", post(clientOf(t, "A_URL="+fresh.URL), "x"), "failed")
	expect(t, "its calls", fresh.calls.Load(), 1)

	half := started(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == int64(len("second")) {
			w.(http.Flusher).Flush()
			hangUp(w, r)
		}
	})
	c = clientOf(t, "A_URL="+half.URL)
	post(c, "first")
	expect(t, "a reused connection that closes after a byte", post(c, "second"), "failed")
	expect(t, "its calls", half.calls.Load(), 2)
}

func TestATimeoutIsNotRetried(t *testing.T) {
	arrived, release := make(chan struct{}, 3), make(chan struct{})
	defer close(release)
	m := started(t, func(_ http.ResponseWriter, r *http.Request) {
		if arrived <- struct{}{}; r.Method == http.MethodGet {
			<-release
		}
	})
	c := clientOf(t, "A_URL="+m.URL)
	post(c, "first")
	req := upstream.Request{Method: []byte("GET"), Target: []byte("/"), Meanwhile: func() {}}
	if err := c.Do(&req, new(http1.Message), time.Now().Add(300*time.Millisecond)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
	expect(t, "connections", m.conns.Load(), 1)
}

func TestIdleConnectionsAreClosedAfterTwoSweeps(t *testing.T) {
	m := started(t, echo)
	c := clientOf(t, "A_URL="+m.URL)
	for range 3 {
		post(c, "x")
		c.CloseIdle()
	}
	expect(t, "connections while in use", m.conns.Load(), 1)
	c.CloseIdle()
	post(c, "x")
	expect(t, "connections after lying idle", m.conns.Load(), 2)
}

func TestReplicas(t *testing.T) {
	for name, c := range map[string]struct {
		first http.HandlerFunc // nil for a replica that is down
		want  string
	}{
		"down": {nil, "[200 x 200 x]"}, "429": {status(429), "[200 x 200 x]"}, "503": {status(503), "[200 x 200 x]"}, "529": {status(529), "[200 x 200 x]"},
		"500 is the caller's": {status(500), "[200 x 500 ]"}, "it may have acted": {hangUp, "[200 x failed]"},
	} {
		first, second := started(t, c.first), started(t, echo)
		if c.first == nil {
			first.Close()
		}
		client := clientOf(t, "A_URL="+first.URL+","+second.URL)
		expect(t, name, []string{post(client, "x"), post(client, "x")}, c.want)
	}

	busy, down := started(t, status(429)), started(t, nil)
	down.Close()
	c := clientOf(t, "A_URL="+busy.URL+","+down.URL)
	expect(t, "when none can take it", []string{post(c, "x"), post(c, "x")}, "[429  429 ]")
}

func TestTheLeastBusyReplicaIsChosen(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	handler := func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			close(arrived)
			<-release
		}
		echo(w, r)
	}
	a, b := started(t, handler), started(t, handler)
	c := clientOf(t, "A_URL="+a.URL+","+b.URL)
	var slow sync.WaitGroup
	slow.Go(func() { post(c, "") })
	<-arrived
	for range 10 {
		post(c, "x")
	}
	close(release)
	slow.Wait()
	expect(t, "calls to the busy one", min(a.calls.Load(), b.calls.Load()), 1)
}
