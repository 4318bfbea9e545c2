package upstream_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"trimset.dev/trimset/proxy/upstream"
)

// The test certificate is for this name. The proxies below send it to a model on loopback.
const farHost = "example.com"

func tunnel(caller net.Conn, to *model) {
	defer caller.Close()
	far, err := net.Dial("tcp", to.Listener.Addr().String())
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(far, caller); far.Close() }()
	_, _ = io.Copy(caller, far)
}

func clientBehind(t *testing.T, variables ...string) *upstream.Client {
	t.Helper()
	configs, err := upstream.FromEnv(variables)
	if err != nil {
		t.Fatal(err)
	}
	c := upstream.NewClient(configs[0])
	t.Cleanup(c.Close)
	return c
}

func TestHTTPProxies(t *testing.T) {
	far := newModel(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.Header["Proxy-Authorization"]) })
	far.StartTLS()
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpwQHNz":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			fmt.Fprint(w, r.RequestURI)
		case r.RequestURI == farHost+":443":
			conn, _, _ := w.(http.Hijacker).Hijack()
			fmt.Fprint(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
			tunnel(conn, far)
		}
	}
	plain, secure := started(t, handler), newModel(t, handler)
	secure.StartTLS()
	roots := "TRIMSET_UPSTREAM_A_CA_FILE=" + rootsOf(t, far)
	for _, proxy := range []*model{plain, secure} {
		login := strings.Replace(proxy.URL, "//", "//user:p%40ss@", 1)
		through := func(url, variable string) string {
			return post(clientBehind(t, "TRIMSET_UPSTREAM_A_URL="+url, roots, variable), "x")
		}
		expect(t, "a tunnel", through("https://"+farHost, "HTTPS_PROXY="+login), "200 "+farHost+"[]")
		expect(t, "in the open", through("http://"+farHost+"/base", "http_proxy="+login), "200 http://"+farHost+"/base")
		expect(t, "with no login", through("https://"+farHost, "HTTPS_PROXY="+proxy.URL), "failed")
	}
}

func TestASOCKSProxy(t *testing.T) {
	far := started(t, echo)
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	go func() {
		conn, err := ln.Accept()
		if err != nil {
			return
		}
		r := bufio.NewReader(conn)
		_, _ = r.Discard(len("\x05\x01\x00"))
		fmt.Fprint(conn, "\x05\x00")
		_, _ = r.Discard(len("\x05\x01\x00\x03\x0b" + farHost + "\x00\x50"))
		fmt.Fprint(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
		tunnel(conn, far)
	}()
	c := clientBehind(t, "TRIMSET_UPSTREAM_A_URL=http://"+farHost, "HTTP_PROXY=socks5://"+ln.Addr().String())
	expect(t, "reply", post(c, "x"), "200 x")
}

func TestWhatIsNotProxied(t *testing.T) {
	configs, err := upstream.FromEnv([]string{
		"TRIMSET_UPSTREAM_A_URL=https://far.test,https://a.near.test,https://localhost,http://far.test", "HTTPS_PROXY=proxy.test:3128", "NO_PROXY=near.test",
	})
	if err != nil {
		t.Fatal(err)
	}
	var proxies []any
	for _, u := range configs[0].URLs {
		proxies = append(proxies, configs[0].Proxies[u])
	}
	expect(t, "proxies", proxies, "[http://proxy.test:3128 <nil> <nil> <nil>]")

	_, err = upstream.FromEnv([]string{"TRIMSET_UPSTREAM_A_URL=https://far.test", "HTTPS_PROXY=ftp://user:secret@proxy.test"})
	expect(t, "error", err, "HTTPS_PROXY: want an http, https or socks5 URL")
}
