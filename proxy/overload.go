package proxy

import (
	"cmp"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// Limits bound what callers can make a gateway hold. A zero member takes its default.
type Limits struct {
	Connections int
	BodyBytes   int64         // of the requests that are being read or served
	ReadTimeout time.Duration // from a request's first byte to its last
}

func (l Limits) orDefaults() Limits {
	return Limits{cmp.Or(l.Connections, 16384), cmp.Or(l.BodyBytes, 512<<20), cmp.Or(l.ReadTimeout, time.Minute)}
}

const (
	// spareConnections are accepted past the limit, to be told why they are refused.
	spareConnections = 1024
	// A body of up to freeBody is not counted. The limit on connections bounds those.
	freeBody = 16 << 10
	// longestCall outlasts any timeout that a project can set.
	longestCall = 11 * time.Minute
)

// A budget shares out the bytes for large bodies. It knows a request by its
// header, which is all that the server shows before it makes room for the body.
type budget struct {
	Limits
	mu     sync.Mutex
	taken  int64
	shares map[*fasthttp.RequestHeader]share
}

type share struct {
	bytes int64
	since time.Time
}

// take reports whether there is room for a request's body. It replaces what the request had taken.
func (b *budget) take(h *fasthttp.RequestHeader, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.giveBackLocked(h)
	now := time.Now()
	if b.taken+int64(bytes) > b.BodyBytes {
		// The server drops a request without a word if it cannot write 100 Continue.
		for other, s := range b.shares {
			if now.Sub(s.since) > b.ReadTimeout+longestCall {
				b.giveBackLocked(other)
			}
		}
		return false
	}
	b.shares[h], b.taken = share{int64(bytes), now}, b.taken+int64(bytes)
	return true
}

func (b *budget) giveBack(h *fasthttp.RequestHeader) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.giveBackLocked(h)
}

func (b *budget) giveBackLocked(h *fasthttp.RequestHeader) {
	b.taken -= b.shares[h].bytes
	delete(b.shares, h)
}

// admit serves a request that has been read, unless it is past a limit.
func (s *Server) admit(ctx *fasthttp.RequestCtx) {
	// A chunked body tells its size only now.
	if size := len(ctx.PostBody()); size > freeBody {
		if !s.budget.take(&ctx.Request.Header, size) {
			s.refuseOverload(ctx)
			return
		}
		defer s.budget.giveBack(&ctx.Request.Header)
	}
	if ctx.ConnRequestNum() == 1 && s.connections() > s.budget.Connections {
		ctx.SetConnectionClose()
		// A supervisor would kill a gateway that is merely busy, and an operator must see why it is.
		if path := string(ctx.Path()); path != "/health" && path != "/metrics" {
			s.refuseOverload(ctx)
			return
		}
	}
	s.route(ctx)
}

func (s *Server) refuseOverload(ctx *fasthttp.RequestCtx) {
	if ctx.IsPost() && isDecisionPath(ctx.URI().PathOriginal()) {
		s.refuseCall(ctx, failOverloaded)
	} else {
		s.proxy.meter.failures.add(failOverloaded.code)
		s.refusals.Overloaded(ctx)
	}
	ctx.SetConnectionClose()
}
