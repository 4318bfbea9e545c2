package proxy_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func rawCall(version, header string) string {
	return fmt.Sprintf("POST /p/%s/ HTTP/%s\r\nHost: x\r\n%sContent-Length: %d\r\n\r\n%s", proxyKey, version, header, len(teamRequest), teamRequest)
}

// converse sends text at once, and returns the status and the Connection header of each reply until the connection ends.
func (h *harness) converse(text string) (replies []string) {
	h.Helper()
	conn := h.dial()
	defer conn.Close()
	fmt.Fprint(conn, text)
	for r := bufio.NewReader(conn); ; {
		reply, err := http.ReadResponse(r, nil)
		if err != nil {
			return replies
		}
		reply.Body.Close()
		replies = append(replies, strings.TrimSpace(fmt.Sprint(reply.StatusCode, " ", reply.Close, " ", reply.Header.Get("Connection"))))
	}
}

func TestAConnectionServesCallsAndRoutesInTurn(t *testing.T) {
	h := newHarness(t, answering(teamReply)).start()
	const health, closing = "GET /health HTTP/1.1\r\nHost: x\r\n\r\n", "Connection: close\r\n"
	for name, c := range map[string]struct{ text, want string }{
		"pipelined":        {rawCall("1.1", "") + health + rawCall("1.1", closing) + health, "200 false|200 false|200 true"},
		"HTTP/1.0":         {rawCall("1.0", "Connection: keep-alive\r\n") + rawCall("1.0", ""), "200 false keep-alive|200 true"},
		"another key":      {rawCall("1.1", "") + rawCall("1.1", "X-Trimset-Key: "+unknownKey+"\r\n"), "200 false|401 true"},
		"the wrong method": {"GET /v1/systemone HTTP/1.1\r\nHost: x\r\n\r\n" + rawCall("1.1", closing), "405 false|200 true"},
		// What follows a refusal is never taken for a request.
		"an unread body": {"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 35\r\n\r\n" + health, "401 true"},
		"framed twice":   {rawCall("1.1", "Transfer-Encoding: chunked\r\n") + health, "400 true"},
		"two lengths":    {rawCall("1.1", "Content-Length: 1\r\n") + health, "400 true"},
		"no chunks":      {"POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: identity\r\n\r\n" + health, "400 true"},
		"a folded line":  {rawCall("1.1", "X-Folded: a\r\n b\r\n") + health, "400 true"},
		"too many lines": {rawCall("1.1", strings.Repeat("A: b\r\n", 999)) + health, "431 true"},
		"asked to go on": {rawCall("1.1", "Expect: 100-continue\r\n") + rawCall("1.1", closing), "100 false|200 false|200 true"},
	} {
		equal(t, name, strings.Join(h.converse(c.text), "|"), c.want)
	}
	h.records(8)
}

func TestShutdownFinishesWhatHasBegun(t *testing.T) {
	h := newHarness(t, answering(teamReply)).start()
	idle := h.dial()
	busy, replies := h.begin(len(teamRequest))
	stopped := make(chan error)
	go func() { stopped <- h.server.Shutdown(context.Background()) }()
	if rest, err := io.ReadAll(idle); err != nil || len(rest) > 0 {
		t.Errorf("the idle connection ended with %q, %v", rest, err)
	}
	fmt.Fprint(busy, teamRequest)
	if reply, _ := io.ReadAll(replies); !strings.Contains(string(reply), "Connection: close") || !strings.HasSuffix(string(reply), teamReply) {
		t.Errorf("the call under way got %q", reply)
	}
	equal(t, "the shutdown", <-stopped, nil)
	h.records(1)
}

func TestHeadIsGetWithoutTheBody(t *testing.T) {
	got := newHarness(t, answering(teamReply)).start().send("HEAD /health", "")
	equal(t, "reply", fmt.Sprint(got.status, " ", got.header.Get("Content-Length"), got.body), "200 15")
}

func TestACallIsGivenUpWithItsCaller(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	for _, config := range []*tls.Config{nil, certified.TLS} {
		givenUp := make(chan struct{})
		model, held, _ := holding(t, func(http.ResponseWriter, *http.Request) { close(givenUp) })
		h := newHarness(t, model)
		h.tls = config
		conn := h.start().dial()
		if config != nil {
			conn = tls.Client(conn, &tls.Config{ServerName: "example.com", RootCAs: certified.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs})
		}
		fmt.Fprint(conn, rawCall("1.1", "Hold: 1\r\n"))
		<-held
		fmt.Fprint(conn, rawCall("1.1", "")) // which must not hide the hang-up
		conn.Close()
		select {
		case <-givenUp:
		case <-time.After(30 * time.Second):
			t.Fatal("the model's call went on")
		}
		h.records(0)
	}
}

func TestAVerdictThatNobodyGotIsNoAction(t *testing.T) {
	model, held, release := holding(t, answering(teamReply))
	h := newHarness(t, model).start()
	// The proxy may look at the caller first, and then gives the call up with no record.
	for recorded := 0; recorded == 0; {
		conn := h.hold(teamRequest)
		<-held
		time.Sleep(20 * time.Millisecond) // so that it is not a fast call
		_ = conn.(*net.TCPConn).CloseWrite()
		select {
		case release <- struct{}{}:
		case <-time.After(time.Second):
		}
		equal(t, "status", h.statusOf(bufio.NewReader(conn)), 499)
		_, records := h.seen()
		recorded = len(records)
	}
	d := h.records(1)[0].Decisions[0]
	equal(t, "verdict, action and its source", fmt.Sprintf("%s %q %q", d.Verdict, d.ActionTaken, d.ActionSource), `SELECT:billing "" ""`)
}

func TestARequestSentDuringASlowCallIsServed(t *testing.T) {
	model, held, release := holding(t, answering(teamReply))
	h := newHarness(t, model).start()
	conn := h.hold(teamRequest)
	<-held
	fmt.Fprint(conn, rawCall("1.1", "Connection: close\r\n"))
	time.Sleep(20 * time.Millisecond) // so that the proxy looks whether the caller is there
	close(release)
	replies, _ := io.ReadAll(conn)
	equal(t, "verdicts", strings.Count(string(replies), "SELECT:billing"), 2)
}

func TestAReplyDoesNotWaitForThePipelinedCall(t *testing.T) {
	model, held, release := holding(t, answering(teamReply))
	h := newHarness(t, model).start()
	defer close(release)
	conn := h.dial()
	fmt.Fprint(conn, rawCall("1.1", "")+rawCall("1.1", "Hold: 1\r\n"))
	<-held
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
	equal(t, "status", h.statusOf(bufio.NewReader(conn)), 200)
}
