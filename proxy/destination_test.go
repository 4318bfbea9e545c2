package proxy_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/wire"
)

// postAsWritten returns the status of a call whose target no client has tidied.
func (h *harness) postAsWritten(target string) int {
	h.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(h.url, "http://"))
	if err != nil {
		h.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: x\r\nX-Trimset-Key: %s\r\nContent-Length: %d\r\n\r\n%s", target, proxyKey, len(teamRequest), teamRequest)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		h.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

// addUpstream returns a harness only for what its model received.
func (h *harness) addUpstream(name string, format wire.Format, paths ...string) *harness {
	other := newHarness(h.T, answering(teamReply))
	other.upstream.Name, other.upstream.Format, other.upstream.Key, other.upstream.Paths = name, format, name+"'s own", paths
	h.others = append(h.others, other.upstream)
	return other
}

func TestOnlyDecisionPathsAreRelayed(t *testing.T) {
	t.Parallel()
	h := newHarness(t, answering(teamReply))
	h.upstream.Paths = []string{"/models/*/decide", "/judge/*", "/slash/"}
	h.addUpstream("other", wire.SystemOne, "/others")
	h.start()
	const run = "/client/v4/accounts/0a1b/ai/run"
	relayed := []string{"/models/m-1.5:free/decide", "/judge/a?b=/../c%2F", "/slash/", run, run + "/@cf/cloudflare/clef"}
	for _, prefix := range []string{"", "/p/" + proxyKey} {
		for _, target := range relayed {
			equal(t, target, h.postAsWritten(prefix+target), 200)
			equal(t, "target", h.lastReceived().target, "POST "+target)
		}
		for _, target := range []string{
			"/v1/chat/completions", "/v1/chat/completions?/v1/systemone", "/v1/chat/completions#/v1/systemone", "/v1/models/x", "/others",
			"/judge", "/judge/", "/judge/a/", "/judge/a/b", "/judge//a", "/slash", "/models//decide", "/judge/*",
			"/judge/..", "/judge/.", "/judge/...", "/judge/%2e%2e", "/judge/..;", "/judge/..%2Fchat", "/judge/a%2fb", `/judge/..\chat`, "/judge/%252e",
			"/judge/a/../a", "/./v1/systemone", "/v1//systemone", "/v1%2Fsystemone", "/v1/systemone;x",
			"/client/v4/accounts/../ai/run", run + "/@cf/meta/llama", run + "/@cf/cloudflare/..", "/client/v4/accounts/0a1b/tokens",
		} {
			equal(t, target, h.postAsWritten(prefix+target), 404)
		}
		equal(t, "another method", h.send("DELETE "+prefix+"/judge/a", "", "X-Trimset-Key", proxyKey).status, 404)
	}
	received, _ := h.seen()
	equal(t, "calls that reached the model", len(received), 2*len(relayed))
}

func TestOwnRoutesComeBeforeAnOperatorsPaths(t *testing.T) {
	t.Parallel()
	h := newHarness(t, answering(teamReply))
	h.upstream.Paths = []string{"/v1/*"}
	h.mount = func(r *router.Router) {
		r.POST("/v1/outcomes", func(ctx *fasthttp.RequestCtx) { ctx.SetStatusCode(202) })
	}
	h.start()
	equal(t, "bare", h.postAsWritten("/v1/outcomes"), 202)
	equal(t, "under a key", h.postAsWritten("/p/"+proxyKey+"/v1/outcomes"), 200)
}

func TestRootGoesToTheURLAsWritten(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{"": "/", "/team/decide": "/team/decide", "/team/decide/": "/team/decide/"} {
		h := newHarness(t, answering(teamReply))
		h.upstream.URLs[0].Path = path
		h.start()
		for target, query := range map[string]string{"/": "", "/?a=b": "?a=b", "/p/" + proxyKey: ""} {
			h.postAsWritten(target)
			equal(t, "target", h.lastReceived().target, "POST "+want+query)
		}
	}
}

func TestTheOperatorsKeyRunsOnlyDecisionsAtCloudflare(t *testing.T) {
	t.Parallel()
	for server, want := range map[bool]int{false: 200, true: 404} {
		h := newHarness(t, answering(teamReply))
		h.upstream.Key, h.project.ServerCredentials = "the operator's", server
		h.start()
		for _, path := range []string{"/client/v4/accounts/0a1b/ai/run", "/client/v4/accounts/0a1b/ai/run/@cf/cloudflare/m"} {
			target := "POST /p/" + proxyKey + path
			equal(t, "a chat", h.send(target, `{"model":"chat","input":{"prompt":"Write a poem"}}`).status, want)
			equal(t, "a decision", verdictOf(h.send(target, `{"model":"m","input":`+teamRequest+`}`)), "SELECT:billing policy;v=7")
		}
	}
}

func TestProjectRoutes(t *testing.T) {
	t.Parallel()
	h := newHarness(t, answering(teamReply))
	h.upstream.Key, h.project.ServerCredentials = "default's own", true
	models := map[string]*harness{"default": h, "a": h.addUpstream("a", wire.SystemOne, "/only/a"), "b": h.addUpstream("b", wire.SystemOne)}
	h.addUpstream("list", wire.SGLang)
	h.project.Routes = []proxy.Route{
		{Path: "/typesafe/*", Model: "big", Upstream: "b"},
		{Path: "/typesafe/*", Upstream: "a"},
		{Model: "v/*-mini*", Upstream: "a"},
		{Model: "v/*", Upstream: "b"},
		{Model: "@cf/*", Upstream: "b"},
		{Model: "retired"},
		{Model: "listed", Upstream: "list"},
	}
	h.start()
	asking := func(model string) string { return teamRequest[:len(teamRequest)-1] + `,"model":"` + model + `"}` }
	for _, c := range []struct {
		path, body, want string
		header           []string
	}{
		{"/v1/systemone", teamRequest, "default", nil},
		{"/v1/systemone", asking("big"), "default", nil},
		{"/typesafe/v1/systemone", asking("big"), "b", nil},
		{"/typesafe/v1/systemone", asking("bigger"), "a", nil},
		{"/v1/systemone", asking(`v\/x/m-mini`), "a", nil},
		{"/v1/systemone", asking("v/m"), "b", nil},
		{"/v1/systemone", asking("av/m"), "default", nil},
		{"/only/a", asking("v/m-mini-2"), "a", nil},
		{"/v4/ai/evaluation-model", teamRequest, "b", []string{"ai-model-id", "v/m"}},
		{"/client/v4/accounts/0a1b/ai/run/@cf/cloudflare/m", teamRequest, "b", nil},
		{"/", string(fasthttp.AppendZstdBytes(nil, []byte(asking("v/m")))), "b", []string{"Content-Encoding", "zstd"}},
		{"/", strings.Repeat(" ", 300<<10) + asking("v/m-mini"), "a", nil},
		{
			"/", "--x\r\nContent-Disposition: form-data; name=\"request\"\r\n\r\n" + asking("v/m") + "\r\n--x--\r\n", "b",
			[]string{"Content-Type", "multipart/form-data; boundary=x"},
		},
	} {
		equal(t, "verdict", verdictOf(h.send("POST /p/"+proxyKey+c.path, c.body, c.header...)), "SELECT:billing policy;v=7")
		got := models[c.want].lastReceived()
		equal(t, "call", got.header.Get("Authorization")+got.target+got.body, "Bearer "+c.want+"'s ownPOST "+c.path+c.body)
	}

	equal(t, "a route whose upstream is gone", h.send("POST /p/"+proxyKey, asking("retired")).status, 403)
	refused := h.send("POST /p/"+proxyKey+"/only/a", asking("listed"))
	equal(t, "another upstream's path", refused.status, 404)
	equal(t, "in the routed upstream's shape", strings.Contains(refused.body, `"code":"not_relayed"`), true)
}

func TestARouteOutlivesTheProjectsOwnUpstream(t *testing.T) {
	t.Parallel()
	h := newHarness(t, answering(teamReply))
	h.project.Upstream, h.project.Routes = "", []proxy.Route{{Path: "/v2/*", Upstream: "default"}}
	h.start()
	equal(t, "routed", h.postAsWritten("/v2/systemone"), 200)
	equal(t, "the rest", h.postAsWritten("/v1/systemone"), 403)
}

func TestACandidateFollowsItsPrimarysRoute(t *testing.T) {
	t.Parallel()
	h := newHarness(t, answering(teamReply))
	local := h.addUpstream("local", wire.SystemOne)
	h.project.Routes = []proxy.Route{{Path: "/v2/*", Upstream: "local"}}
	h.project.Shadows = map[string]proxy.Shadow{team(t).ID(): {Model: "next", Share: 1}}
	h.start().postAsWritten("/v2/systemone")
	h.await(`shadow_calls_total{fate="recorded"} 1`)
	received, _ := local.seen()
	equal(t, "calls to the routed upstream", len(received), 2)
}
