package proxy_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

var twoMiBRequest = teamRequest + strings.Repeat(" ", 2<<20)

func gzipped(text string) string { return string(fasthttp.AppendGzipBytes(nil, []byte(text))) }

// untilServed repeats a call until there is room for it.
func (h *harness) untilServed(body string) {
	h.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if h.send("POST /v1/systemone", body, "X-Trimset-Key", proxyKey).status == 200 {
			return
		}
	}
	h.Fatal("the room never came back")
}

// holding is a model that keeps each call with a Hold header until release, and says when one has come.
func holding(t *testing.T, then http.HandlerFunc) (model http.HandlerFunc, held <-chan struct{}, release chan<- struct{}) {
	t.Helper()
	arrivals, releases := make(chan struct{}, 1), make(chan struct{})
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Hold") != "" {
			arrivals <- struct{}{}
			select {
			case <-releases:
			case <-r.Context().Done():
			}
		}
		then(w, r)
	}, arrivals, releases
}

func (h *harness) hold(body string) net.Conn {
	h.Helper()
	conn := h.dial()
	fmt.Fprintf(conn, "POST /p/%s/ HTTP/1.1\r\nHost: x\r\nHold: 1\r\nContent-Length: %d\r\n\r\n%s", proxyKey, len(body), body)
	return conn
}

func TestBodiesInFlightAreBounded(t *testing.T) {
	model, held, _ := holding(t, answering(teamReply))
	h := newHarness(t, model)
	h.limits.BodyBytes = 12 << 20
	slow := h.start().hold(twoMiBRequest)
	<-held
	h.expectOverloaded(h.send("POST /v1/systemone", twoMiBRequest, "X-Trimset-Key", proxyKey))
	h.expectOverloaded(h.send("POST /v1/systemone", twoMiBRequest, "X-Trimset-Key", proxyKey, "Transfer-Encoding", "chunked"))
	h.ask(teamRequest)
	h.counted(`errors_total{code="overloaded"} 2`)
	slow.Close()
	h.untilServed(twoMiBRequest)
	for range 3 { // Each gives its share back before its connection is read again.
		h.ask(twoMiBRequest)
	}
}

func TestNothingIsReservedForBytesThatHaveNotCome(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.limits.BodyBytes = 12 << 20
	h.start()
	for range 16 {
		h.begin(1 << 20)
		for _, path := range []string{"/v1/systemone", "/v1/outcomes"} {
			fmt.Fprintf(h.dial(), "POST %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n{", path, 1<<20)
		}
	}
	h.ask(twoMiBRequest)
}

func TestRepliesCountAndASlowReaderLosesIts(t *testing.T) {
	large := teamReply + strings.Repeat(" ", 24<<20) // more than the sockets hold
	h := newHarness(t, answering(large))
	h.limits.BodyBytes, h.limits.ReadTimeout = 80<<20, 3*time.Second
	slow := h.start().hold(teamRequest)
	if _, err := slow.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	h.expectOverloaded(h.send("POST /v1/systemone", teamRequest, "X-Trimset-Key", proxyKey))
	h.untilServed(teamRequest)
	if n, _ := io.Copy(io.Discard, slow); n >= int64(len(large)) {
		t.Errorf("the slow reader was waited for, and got %d bytes", n)
	}
}

func TestNoCallWaitsForScratchSpacePastItsTimeout(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.project.Timeout = time.Second
	release := h.start().server.TakeAllScratch()
	h.expectOverloaded(h.send("POST /", twoMiBRequest, "X-Trimset-Key", proxyKey))
	h.expectOverloaded(h.send("POST /", gzipped(twoMiBRequest), "X-Trimset-Key", proxyKey, "Content-Encoding", "gzip"))
	received, _ := h.seen()
	equal(t, "calls that were paid for", len(received), 0)

	h.ask(teamRequest)
	h.ask(gzipped(teamRequest), "Content-Encoding", "gzip")
	release()
	h.ask(gzipped(twoMiBRequest), "Content-Encoding", "gzip")
	h.records(3)
}

func TestBodiesWithNoKeyTakeNoRoomFromCalls(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.limits.BodyBytes = 12 << 20
	h.start()
	body := strings.Repeat(" ", 1<<20)
	for full := false; !full; { // until they have filled what they may
		fmt.Fprintf(h.dial(), "POST /nowhere HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(body), body[1:])
		full = h.send("POST /nowhere", body, "X-Trimset-Key", unknownKey).status == 503
	}
	equal(t, "with a key", h.send("POST /nowhere", body, "X-Trimset-Key", adminKey).status, 404)
	h.ask(twoMiBRequest)
}
