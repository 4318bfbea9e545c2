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
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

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
	t.Cleanup(c.Close)
	return c
}

func newCall(body string, timeout time.Duration) *upstream.Call {
	call := &upstream.Call{Target: []byte("/"), Deadline: time.Now().Add(timeout), Reply: new(fasthttp.ResponseHeader)}
	call.Begin(http.MethodPost)
	call.Request.SetBodyString(body)
	return call
}

// outcome returns the status and the body, or "failed".
func outcome(c *upstream.Client, call *upstream.Call) string {
	if c.Do(call) != nil {
		return "failed"
	}
	return fmt.Sprintf("%d %s", call.Reply.StatusCode(), call.ReplyBody)
}

func post(c *upstream.Client, body string) string { return outcome(c, newCall(body, time.Minute)) }

// rootsOf returns a file with the certificate of a model that serves TLS.
func rootsOf(t *testing.T, m *model) string {
	t.Helper()
	roots := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return roots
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
	roots := rootsOf(t, secure)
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
		arrived <- struct{}{}
		if r.ContentLength == 0 {
			<-release
		}
	})
	c := clientOf(t, "A_URL="+m.URL)
	post(c, "first")
	if err := c.Do(newCall("", 300*time.Millisecond)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
	expect(t, "connections", m.conns.Load(), 1)
}

func TestACallThatTheModelHasWorkedOnIsNotSentAgain(t *testing.T) {
	m := started(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			time.Sleep(600 * time.Millisecond) // past the longest round trip
			hangUp(w, r)
		}
	})
	c := clientOf(t, "A_URL="+m.URL)
	post(c, "first")
	expect(t, "reply", post(c, ""), "failed")
	expect(t, "calls", m.calls.Load(), 2)
}

func TestACallThatCrossesTheCloseIsSentOnceMore(t *testing.T) {
	m := started(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			hangUp(w, r)
		}
	})
	// A busy machine may hear of the close too late, which is the safe side.
	for range 100 {
		c := clientOf(t, "A_URL="+m.URL)
		post(c, "first")
		m.calls.Store(0)
		post(c, "")
		if sends := m.calls.Load(); sends > 1 {
			expect(t, "sends", sends, 2)
			return
		}
	}
	t.Error("it was never sent again")
}

func TestAStrayReplyGoesToNobody(t *testing.T) {
	const reply = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"
	for _, when := range []string{"with the reply", "right behind it", "while idle"} {
		for _, secure := range []bool{false, true} {
			hijacked := make(chan net.Conn, 1)
			m := newModel(t, func(w http.ResponseWriter, r *http.Request) {
				if r.ContentLength > 0 {
					echo(w, r)
					return
				}
				conn, _, _ := w.(http.Hijacker).Hijack()
				switch when {
				case "with the reply":
					fmt.Fprint(conn, reply+"first"+reply+"stray")
				case "right behind it":
					fmt.Fprint(conn, reply+"first")
					fmt.Fprint(conn, reply+"stray")
				default:
					fmt.Fprint(conn, reply+"first")
				}
				hijacked <- conn
			})
			roots := ""
			if secure {
				m.StartTLS()
				roots = rootsOf(t, m)
			} else {
				m.Start()
			}
			c := clientOf(t, "A_URL="+m.URL, "A_CA_FILE="+roots)
			expect(t, when, post(c, ""), "200 first")
			conn := <-hijacked
			if when == "while idle" {
				fmt.Fprint(conn, reply+"stray")
			}
			expect(t, when, post(c, "second"), "200 second")
			sent, _ := io.ReadAll(conn)
			expect(t, "bytes sent before the connection was closed", len(sent), 0)
			conn.Close()
		}
	}
}

func TestABusyConnectionIsRenewed(t *testing.T) {
	upstream.SetConnLifetime(t, 50*time.Millisecond)
	m := started(t, echo)
	c := clientOf(t, "A_URL="+m.URL)
	for deadline := time.Now().Add(30 * time.Second); m.conns.Load() < 2; {
		if post(c, "x") != "200 x" || time.Now().After(deadline) {
			t.Fatal("no new connection was made, so a change of DNS would go unnoticed")
		}
	}
}
