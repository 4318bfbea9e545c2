package proxy

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/proxy/internal/sock"
	"trimset.dev/trimset/proxy/upstream"
)

const (
	// smallBody is the most that is read from a caller with no key that allows more.
	smallBody    = 1 << 20
	chunkedSlack = 8 << 20

	// idleTimeout is longer than that of common load balancers and clients, so
	// that it is they who close.
	idleTimeout = 11 * time.Minute
)

func init() { fasthttp.SetBodySizePoolLimit(maxPooledBytes, maxPooledBytes) }

// NewRouter returns a router that neither redirects nor answers for a route.
func NewRouter(notFound, wrongMethod fasthttp.RequestHandler) *router.Router {
	r := router.New()
	r.RedirectTrailingSlash, r.RedirectFixedPath, r.HandleOPTIONS = false, false, false
	r.NotFound, r.MethodNotAllowed = notFound, wrongMethod
	return r
}

// Refusals answer the requests for routes that are not relayed.
type Refusals struct{ TooLarge, Overloaded fasthttp.RequestHandler }

// A Server stands before the routes, and refuses what is too much for them.
type Server struct {
	proxy       *Proxy
	roomy, lean *fasthttp.Server
	overflow    *overflow
	route       fasthttp.RequestHandler
	refusals    Refusals
	budget      budget
}

// NewServer returns the server for r, set up to be transparent.
func (p *Proxy) NewServer(r *router.Router, limits Limits, refusals Refusals) *Server {
	r.PanicHandler = func(ctx *fasthttp.RequestCtx, cause any) {
		p.log.Error("a handler panicked", zap.String("cause", fmt.Sprint(cause)), zap.Stack("stack"))
		ctx.Error("internal error", fasthttp.StatusInternalServerError)
	}
	limits = limits.orDefaults()
	s := &Server{proxy: p, overflow: newOverflow(), route: r.Handler, refusals: refusals, budget: budget{Limits: limits, shares: map[*fasthttp.RequestHeader]share{}}}
	s.roomy, s.lean = s.newHTTP(), s.newHTTP()
	s.lean.ReduceMemoryUsage = true
	return s
}

func (s *Server) newHTTP() *fasthttp.Server {
	limits := s.budget.Limits
	return &fasthttp.Server{
		Handler:        s.admit,
		HeaderReceived: s.limitBody,
		ErrorHandler:   s.refuseUnread,
		Logger:         serverLog{s.proxy.log},

		Concurrency:        limits.Connections + spareConnections,
		ReadBufferSize:     upstream.MaxHeaderBytes,
		WriteBufferSize:    8 << 10,
		MaxRequestBodySize: smallBody,
		ReadTimeout:        limits.ReadTimeout,
		IdleTimeout:        idleTimeout,
		CloseOnShutdown:    true,
		LazyRequestTime:    true,

		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultDate:                true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
	}
}

// limitBody says how much of a body may be read: next to nothing if there is no room for it.
func (s *Server) limitBody(h *fasthttp.RequestHeader) fasthttp.RequestConfig {
	size, limit := h.ContentLength(), s.bodyLimit(h)
	if size > freeBody && size <= limit && !s.budget.take(h, size) {
		limit = 1
	}
	return fasthttp.RequestConfig{MaxRequestBodySize: limit}
}

// bodyLimit is the project's for a call to its model.
func (s *Server) bodyLimit(h *fasthttp.RequestHeader) int {
	const chunked = -1
	if n := h.ContentLength(); n != chunked && n <= smallBody {
		return smallBody
	}
	path, _, _ := bytes.Cut(h.RequestURI(), []byte("?"))
	if !isDecisionPath(path) {
		return smallBody
	}
	pathKey, _ := splitKeyPath(path)
	switch _, project, refusal := s.proxy.authenticate(h, pathKey); {
	case refusal != nil:
		return smallBody
	case h.ContentLength() == chunked:
		// fasthttp forgets the headers of a chunked body that it gives up on.
		// Reading on lets relay refuse it in the caller's own format.
		return project.MaxBody + chunkedSlack
	default:
		return project.MaxBody
	}
}

// refuseUnread answers a request that the server could not or would not read.
func (s *Server) refuseUnread(ctx *fasthttp.RequestCtx, err error) {
	h := &ctx.Request.Header
	s.budget.giveBack(h)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, fasthttp.ErrTimeout) {
		ctx.Error("the request did not arrive in time", fasthttp.StatusRequestTimeout)
		return
	}
	socket := ctx.Conn()
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	if own, ok := socket.(*sock.Conn); ok {
		own.Linger()
	}

	_, longHeaders := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case longHeaders:
		ctx.Error("the headers are larger than 64 KiB", fasthttp.StatusRequestHeaderFieldsTooLarge)
	case !errors.Is(err, fasthttp.ErrBodyTooLarge):
		ctx.Error("the request is not valid HTTP/1.1", fasthttp.StatusBadRequest)
	case h.ContentLength() > 0 && h.ContentLength() <= s.bodyLimit(h):
		s.refuseOverload(ctx)
	case !ctx.IsPost() || !isDecisionPath(ctx.URI().PathOriginal()):
		s.refusals.TooLarge(ctx)
	default:
		s.refuseCall(ctx, failTooLarge)
	}
}

// refuseCall answers a call to the model with f, unless its key is at fault too.
func (s *Server) refuseCall(ctx *fasthttp.RequestCtx, f *failure) {
	s.proxy.meter.requests.Add(1)
	pathKey, _ := splitKeyPath(ctx.URI().PathOriginal())
	_, project, refusal := s.proxy.authenticate(&ctx.Request.Header, pathKey)
	s.proxy.fail(ctx, project, cmp.Or(refusal, f))
}

// serverLog logs what fasthttp reports without its arguments, which can quote
// a request and the key in it.
type serverLog struct{ log *zap.Logger }

func (l serverLog) Printf(format string, _ ...any) {
	l.log.Debug("the HTTP server reported an event", zap.String("template", format))
}

// Listen listens on a TCP address, with TLS if config is not nil.
func Listen(addr string, config *tls.Config) (net.Listener, error) {
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	if ln = (listener{ln}); config != nil {
		ln = tls.NewListener(ln, config)
	}
	return ln, nil
}

type listener struct{ net.Listener }

// Accept waits out a shortage of file descriptors, on which fasthttp would
// stop serving for good.
func (l listener) Accept() (net.Conn, error) {
	for {
		c, err := l.Listener.Accept()
		if err == nil {
			c, err = sock.New(c.(*net.TCPConn))
		}
		if err == nil || errors.Is(err, net.ErrClosed) {
			return c, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
