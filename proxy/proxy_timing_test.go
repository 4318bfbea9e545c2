package proxy_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/wire"
)

// BenchmarkCall relays, parses, hashes, gates and spools a call whose state
// changes each time. The allocations are those of the whole process, the
// stand-in model and the caller included. Nothing drains the spool.
func BenchmarkCall(b *testing.B) {
	reply := []byte(teamReply)
	model := &fasthttp.Server{Handler: func(ctx *fasthttp.RequestCtx) { ctx.Success("application/json", reply) }}
	modelAddr := serve(b, func(ln *proxy.Listener) { _ = model.Serve(ln) })
	spool, err := sink.Open(sink.Config{Dir: b.TempDir(), MaxBytes: 4 << 30, Log: zap.NewNop()})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { spool.Close() })
	p, err := proxy.New(proxy.Config{
		Upstreams: []upstream.Config{{Name: "default", Format: wire.SystemOne, URLs: []*url.URL{{Scheme: "http", Host: modelAddr}}}},
		Directory: &harness{project: testProject(b, gate.NoGuarantee, 0.02, byTenant)}, Recorder: spool, Log: zap.NewNop(),
	})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(p.Close)
	conn, err := net.Dial("tcp", serve(b, p.NewServer(proxy.ServerConfig{Relays: true, Limits: roomyLimits}).Serve))
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()

	request := fmt.Appendf(nil, "POST /v1/systemone HTTP/1.1\r\nHost: x\r\nX-Trimset-Key: %s\r\nX-Trimset-Tags: a=b%%20c,tenant=cafe%%CC%%81\r\n"+
		"X-Trimset-External-Ref: 1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", proxyKey, len(teamRequest), teamRequest)
	_, state, _ := bytes.Cut(request, []byte(`"state":"`))
	replies := bufio.NewReader(conn)
	var resp fasthttp.Response
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		fasthttp.AppendUint(state[:0], i)
		_, err := conn.Write(request)
		if err := errors.Join(err, resp.Read(replies)); err != nil || !bytes.HasSuffix(resp.Header.Peek("X-Trimset-Source"), []byte(";v=7")) {
			b.Fatal(err, resp.String())
		}
	}
	if stats := spool.Stats(); stats.Bytes == 0 || stats.Dropped > 0 {
		b.Fatalf("not every call was spooled: %+v", stats)
	}
}

func serve(b *testing.B, run func(*proxy.Listener)) (addr string) {
	b.Helper()
	ln, err := proxy.Listen("127.0.0.1:0", nil)
	if err != nil {
		b.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { run(ln) })
	b.Cleanup(func() { ln.Close(); serving.Wait() })
	return ln.Addr().String()
}
