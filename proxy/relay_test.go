package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestRoutes(t *testing.T) {
	h := newHarness(t, answering(teamReply))
	h.upstream.URLs[0].Path = "/base/"
	h.start()
	const query = "?a=%2F+b&&c"
	recorded := 0
	for _, target := range []string{"POST /v1/systemone", "POST /", "POST /v3/compat/v1/systemone", "POST /v1/decisions", "GET /v1/models"} {
		method, path, _ := strings.Cut(target, " ")
		for _, reply := range []message{
			h.send(target+query, teamRequest, "x-TRIMSET-key", proxyKey),
			h.send(method+" /p/"+proxyKey+path+query, teamRequest),
		} {
			equal(t, target+" reply", reply.body, teamReply)
			equal(t, target+" gated", reply.header.Get("X-Trimset-Action") != "", method == "POST")
			equal(t, "target", h.lastReceived().target, method+" /base"+path+query)
			if method == "POST" {
				recorded++
			}
		}
	}
	h.records(recorded)

	for target, want := range map[string]string{"POST ": "POST /base/", "GET /health": "GET /base/health", "GET /metrics": "GET /base/metrics"} {
		equal(t, target, h.send(strings.Replace(target, " ", " /p/"+proxyKey, 1), "").body, teamReply)
		equal(t, "target", h.lastReceived().target, want)
	}
	for _, path := range []string{"/v1/systemone/", "/v1/other", "/p/" + proxyKey + "/v1/systemone/../other", "/V1/systemone"} {
		equal(t, path, h.send("POST "+path, teamRequest, "X-Trimset-Key", proxyKey).status, 404)
	}
}

func TestRequestHeaders(t *testing.T) {
	h := newHarness(t, answering(teamReply)).start()
	large := strings.Repeat("x", 63<<10)
	h.ask(teamRequest,
		"Host", "gateway.example", "Authorization", "Bearer vendor", "x-kept", "1", "x-kept", "2", "X-Large", large,
		"Cookie", `a=1;b="2"; trimset_console=secret; c`, "Connection", "x-named, keep-alive", "X-Named", "1",
		"Keep-Alive", "timeout=5", "Proxy-Authorization", "Basic x", "TE", "trailers", "x-trimset-anything", "1",
		"X-Api-Key", proxyKey, "Expect", "100-continue", "Transfer-Encoding", "chunked")

	got := h.lastReceived()
	equal(t, "host", got.host, h.upstream.URLs[0].Host)
	equal(t, "body", got.body, teamRequest)
	equal(t, "large header", got.header.Get("X-Large"), large)
	got.header.Del("X-Large")
	equal(t, "headers", fmt.Sprint(got.header), fmt.Sprint(http.Header{
		"Authorization": {"Bearer vendor"}, "X-Kept": {"1", "2"}, "Cookie": {`a=1;b="2"; c`}, "Content-Length": {fmt.Sprint(len(teamRequest))},
	}))
}

func TestReplyHeaders(t *testing.T) {
	large := strings.Repeat("x", 63<<10)
	h := newHarness(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 103 Early Hints\r\nLink: </x>\r\n\r\nHTTP/1.1 200 OK\r\n",
			"connection: close, x-named\r\nX-Named: 1\r\nKeep-Alive: timeout=1\r\nx-trimset-forged: 1\r\nX-Trimset-Action: ACCEPT\r\n",
			"Date: then\r\nServer: theirs\r\nx-kept: 1\r\nx-kept: 2\r\nSet-Cookie: a=1\r\nSet-Cookie: trimset_console=forged\r\n",
			"X-Large: ", large, "\r\nTrailer: X-Late\r\nx-kept: 3\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\nX-Late: 1\r\n\r\n")
	}).start()

	got := h.ask(teamRequest)
	equal(t, "body", got.body, "{}")
	equal(t, "large header", got.header.Get("X-Large"), large)
	got.header.Del("X-Large")
	equal(t, "headers", fmt.Sprint(got.header), fmt.Sprint(http.Header{
		"Date": {"then"}, "Server": {"theirs"}, "X-Kept": {"1", "2", "3"}, "Set-Cookie": {"a=1"}, "Content-Length": {"2"},
	}))
}

func TestNothingIsInvented(t *testing.T) {
	h := newHarness(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\nuntil the end")
	}).start()
	got := h.ask(teamRequest)
	equal(t, "body", got.body, "until the end")
	equal(t, "headers", fmt.Sprint(got.header), "map[Content-Length:[13]]")
}

func TestMarkupIsSandboxed(t *testing.T) {
	for contentType, want := range map[string]string{"Text/HTML; charset=utf-8": "sandbox", "image/svg+xml": "sandbox", "application/json; charset=utf-8": ""} {
		h := newHarness(t, answering("<p>", "Content-Type", contentType)).start()
		equal(t, contentType, h.ask(teamRequest).header.Get("Content-Security-Policy"), want)
	}
}

func TestUpstreamErrorsAndRedirectsAreRelayed(t *testing.T) {
	for status, action := range map[int]string{307: "[]", 400: "[]", 429: "[BLOCK]", 503: "[BLOCK]"} {
		h := newHarness(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, teamReply)
		}).start()
		got := h.send("POST /", teamRequest, "X-Trimset-Key", proxyKey)
		equal(t, "reply", fmt.Sprint(got.status, got.body, got.header["X-Trimset-Action"]), fmt.Sprint(status, teamReply, action))
		received, recorded := h.seen()
		equal(t, "calls and records", fmt.Sprint(len(received), len(recorded)), "1 0")
		h.counted(fmt.Sprint("upstream_errors_total ", min(status/400, 1)))
	}
}

func TestCredentials(t *testing.T) {
	for name, c := range map[string]struct {
		server    bool
		serverKey string
		header    []string
		want      string
	}{
		"passthrough":              {false, "operator", []string{"X-Trimset-Key", ingestKey, "Authorization", "Bearer vendor"}, "Bearer vendor"},
		"the key as a bearer":      {false, "operator", []string{"authorization", "bearer " + adminKey}, ""},
		"another key as a bearer":  {false, "", []string{"X-Trimset-Key", proxyKey, "Authorization", "Bearer " + adminKey}, ""},
		"server":                   {true, "operator", []string{"X-Trimset-Key", proxyKey, "Authorization", "Bearer vendor"}, "Bearer operator"},
		"server with no key given": {true, "", []string{"X-Trimset-Key", proxyKey, "Authorization", "Bearer vendor"}, ""},
	} {
		h := newHarness(t, answering(teamReply))
		h.project.ServerCredentials, h.upstream.Key = c.server, c.serverKey
		equal(t, name, h.start().send("POST /", teamRequest, c.header...).status, 200)
		equal(t, name, strings.Join(h.lastReceived().header["Authorization"], "|"), c.want)
	}
}

func TestHTTPS(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	h := newHarness(t, answering(teamReply))
	h.tls, h.client = certified.TLS, certified.Client()
	h.start()
	h.url = strings.Replace(h.url, "http", "https", 1)
	equal(t, "action", h.ask(teamRequest).header.Get("X-Trimset-Action"), "SELECT:billing")
	equal(t, "oversized", h.send("POST /", strings.Repeat(" ", 9<<20), "X-Trimset-Key", proxyKey).status, 413)
}

func TestNoKeyReachesTheModel(t *testing.T) {
	h := newHarness(t, answering(teamReply)).start()
	h.send("POST /p/"+proxyKey+"/?a=_&key="+adminKey+"&b", teamRequest,
		"Authorization", ingestKey, "Api-Key", adminKey, "Referer", "http://a_b/p/"+reviewKey+"/x", "X-Kept", "tsp_")
	got := h.lastReceived()
	got.header.Del("Content-Length")
	equal(t, "request", fmt.Sprint(got.target, got.header), "POST /?a=_&bmap[X-Kept:[tsp_]]")
}
