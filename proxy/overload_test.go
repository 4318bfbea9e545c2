package proxy_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (h *harness) dial() net.Conn {
	h.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(h.url, "http://"))
	if err != nil {
		h.Fatal(err)
	}
	h.Cleanup(func() { conn.Close() })
	return conn
}

// begin sends the headers of a call with a body of some size, and none of the body.
func (h *harness) begin(size int) (net.Conn, *bufio.Reader) {
	h.Helper()
	conn := h.dial()
	fmt.Fprintf(conn, "POST /v1/systemone HTTP/1.1\r\nHost: x\r\nX-Trimset-Key: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", proxyKey, size)
	replies := bufio.NewReader(conn)
	equal(h, "the answer to the headers", h.statusOf(replies), http.StatusContinue)
	return conn, replies
}

func (h *harness) statusOf(replies *bufio.Reader) int {
	h.Helper()
	reply, err := http.ReadResponse(replies, nil)
	if err != nil {
		h.Fatal(err)
	}
	reply.Body.Close()
	return reply.StatusCode
}

func (h *harness) expectOverloaded(got message) {
	h.Helper()
	if got.status != 503 || got.header.Get("Retry-After") != "1" || !strings.Contains(got.body, "bytes in flight") {
		h.Errorf("got %d %v %s, want the refusal of an overload", got.status, got.header, got.body)
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.limits.Connections = 2
	h.start()
	first, replies := h.begin(len(teamRequest))
	second, _ := h.begin(1)
	h.expectOverloaded(h.send("POST /v1/systemone", teamRequest, "X-Trimset-Key", proxyKey))
	equal(t, "health", h.send("GET /health", "").status, 200)
	equal(t, "readiness", h.send("GET /ready", "").status, 503)
	h.counted(`errors_total{code="overloaded"} 2`)
	defer h.dial().Close() // A spare one costs the earlier ones nothing.
	fmt.Fprint(first, teamRequest)
	equal(t, "the call that came first", h.statusOf(replies), 200)
	second.Close()
	h.untilServed(teamRequest)
}

func TestASlowSenderIsTimedOut(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.limits.BodyBytes, h.limits.ReadTimeout = 3<<20, time.Second
	slow, replies := h.start().begin(2 << 20)
	fmt.Fprint(slow, twoMiBRequest[:2<<20-1])
	equal(t, "status", h.statusOf(replies), http.StatusRequestTimeout)
	h.counted(`errors_total{code="read_timeout"} 1`)
	h.untilServed(twoMiBRequest)
}

// A flakyListener fails its first accept, as one does that is out of file descriptors.
type flakyListener struct {
	net.Listener
	failed bool
}

func (l *flakyListener) Accept() (net.Conn, error) {
	if !l.failed {
		l.failed = true
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestAFailedAcceptIsCounted(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.listen = func(ln net.Listener) net.Listener { return &flakyListener{Listener: ln} }
	h.start().counted(`errors_total{code="accept_failed"} 1`)
}
