package proxy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/wire"
)

// shapeOf names the vendor whose client would find a message in body.
func shapeOf(body string) wire.Format {
	var systemOne struct{ Error, Detail string }
	var openAI struct {
		Error struct{ Message, Type, Code string }
	}
	switch {
	case json.Unmarshal([]byte(body), &systemOne) == nil && systemOne.Error != "" && systemOne.Detail != "":
		return wire.SystemOne
	case json.Unmarshal([]byte(body), &openAI) == nil && openAI.Error.Type == "trimset_error" && openAI.Error.Message != "" && openAI.Error.Code != "":
		return wire.OpenAIDecisions
	}
	return ""
}

func TestRefusals(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.upstream.Format = wire.OpenAIDecisions
	h.start()
	const key = "X-Trimset-Key"
	oversized := strings.Repeat(" ", h.project.MaxBody+1)
	for name, c := range map[string]struct {
		path, body string
		header     []string
		status     int
		shape      wire.Format
	}{
		"no key":                 {"/", "", nil, 401, wire.SystemOne},
		"no key on OpenAI's":     {"/v1/decisions", "", []string{"Authorization", "Bearer vendor"}, 401, wire.OpenAIDecisions},
		"unknown key":            {"/p/" + unknownKey + "/v1/decisions", "", nil, 401, wire.OpenAIDecisions},
		"the header comes first": {"/p/" + proxyKey + "/", "", []string{key, "tsp_short"}, 401, wire.SystemOne},
		"review key":             {"/", "", []string{key, reviewKey}, 403, wire.OpenAIDecisions},
		"admin key in the path":  {"/p/" + adminKey + "/", "", nil, 403, wire.OpenAIDecisions},
		"key cannot be checked":  {"/", "", []string{key, uncheckableKey}, 503, wire.SystemOne},
		"too large":              {"/p/" + proxyKey + "/?x", oversized, nil, 413, wire.OpenAIDecisions},
		"too large, chunked":     {"/", oversized, []string{key, proxyKey, "Transfer-Encoding", "chunked"}, 413, wire.OpenAIDecisions},
		"too large, announced":   {"/", oversized, []string{key, proxyKey, "Expect", "100-continue"}, 413, wire.OpenAIDecisions},
		"far too large, chunked": {"/", oversized + oversized, []string{key, proxyKey, "Transfer-Encoding", "chunked"}, 413, wire.OpenAIDecisions},
		"large with a bad key":   {"/", oversized[:2<<20], []string{key, unknownKey}, 401, wire.SystemOne},
		"large on another route": {"/v1/outcomes", oversized[:2<<20], []string{key, adminKey}, 413, ""},
		"headers too large":      {"/", "", []string{key, proxyKey, "X-Large", strings.Repeat("x", 70<<10)}, 431, ""},
	} {
		got := h.send("POST "+c.path, c.body, c.header...)
		equal(t, name, fmt.Sprint(got.status, " ", shapeOf(got.body)), fmt.Sprint(c.status, " ", c.shape))
	}
	received, _ := h.seen()
	equal(t, "calls that reached the model", len(received), 0)
	h.counted(`errors_total{code="too_large"} 4`)

	h.ask(oversized[1:])
	equal(t, "bytes of the largest request", len(h.lastReceived().body), h.project.MaxBody)
}

func TestProjectWithNoUpstream(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.project.Upstream = ""
	equal(t, "status", h.start().send("POST /", teamRequest, "X-Trimset-Key", proxyKey).status, 403)
}

func TestUpstreamFailures(t *testing.T) {
	raw := func(reply string, hold bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := w.(http.Hijacker).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, reply)
			if hold {
				_, _ = io.Copy(io.Discard, conn)
			}
		}
	}
	for name, c := range map[string]struct {
		model  http.HandlerFunc
		status int
	}{
		"hangs":          {raw("", true), 504},
		"hangs half way": {raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{", true), 504},
		"hangs up":       {raw("", false), 502},
		"breaks off":     {raw("HTTP/1.1 200 OK\r\nX-Partial: 1\r\nContent-Length: 9\r\n\r\n{", false), 502},
		"is not HTTP":    {raw("charged twice\r\n\r\n", false), 502},
		"says too much":  {raw("HTTP/1.1 200 OK\r\nContent-Length: 33554433\r\n\r\n", true), 502},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, c.model)
			if c.status == 504 {
				h.project.Timeout = 300 * time.Millisecond
			}
			got := h.start().send("POST /v1/decisions", teamRequest, "X-Trimset-Key", proxyKey)
			equal(t, "reply", fmt.Sprint(got.status, " ", shapeOf(got.body), got.header["X-Partial"]), fmt.Sprint(c.status, " systemone[]"))
			if logged := fmt.Sprint(h.logs.All()); h.logs.Len() != 1 || strings.Contains(logged, "charged") {
				t.Errorf("want one line with nothing that the model sent, got %s", logged)
			}
		})
	}
}

func TestMalformedHTTPIsNotLogged(t *testing.T) {
	h := newHarness(t, answering(teamReply)).start()
	conn := h.dial()
	fmt.Fprintf(conn, "POST /p/%s/\x01 HTTP/1.1\r\nHost: x\r\nX-Trimset-Key %[1]s\r\n\r\n", proxyKey)
	reply, _ := io.ReadAll(conn)
	conn.Close()
	if logged := fmt.Sprint(h.logs.All()); !strings.HasPrefix(string(reply), "HTTP/1.1 400") || strings.Contains(logged, proxyKey) {
		t.Errorf("replied %q and logged %s", reply, logged)
	}
}

func TestAReplicaThatIsPassedOverIsTold(t *testing.T) {
	h, busy := newHarness(t, answering(teamReply)), newHarness(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
	h.upstream.URLs = append(h.upstream.URLs, busy.upstream.URLs...)
	h.start().ask(teamRequest)
	h.ask(teamRequest)
	h.counted("upstream_errors_total 1")
	equal(t, "lines that name it", h.logs.FilterField(zap.String("replica", busy.upstream.URLs[0].Host)).Len(), 1)
}
