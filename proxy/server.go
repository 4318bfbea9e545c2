package proxy

import (
	"bytes"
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

	readTimeout = time.Minute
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

// NewServer returns the server for r, set up to be transparent. tooLarge
// answers an oversized request on a route that is not relayed.
func (p *Proxy) NewServer(r *router.Router, tooLarge fasthttp.RequestHandler) *fasthttp.Server {
	r.PanicHandler = func(ctx *fasthttp.RequestCtx, cause any) {
		p.log.Error("a handler panicked", zap.String("cause", fmt.Sprint(cause)), zap.Stack("stack"))
		ctx.Error("internal error", fasthttp.StatusInternalServerError)
	}
	return &fasthttp.Server{
		Handler:        r.Handler,
		HeaderReceived: p.limitBody,
		ErrorHandler:   func(ctx *fasthttp.RequestCtx, err error) { p.refuseUnread(ctx, err, tooLarge) },
		Logger:         serverLog{p.log},

		ReadBufferSize:     upstream.MaxHeaderBytes,
		WriteBufferSize:    16 << 10,
		MaxRequestBodySize: smallBody,
		ReadTimeout:        readTimeout,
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

// limitBody raises the limit on a body to the project's, before it is read.
func (p *Proxy) limitBody(h *fasthttp.RequestHeader) (config fasthttp.RequestConfig) {
	const chunked = -1
	if n := h.ContentLength(); n != chunked && n <= smallBody {
		return config
	}
	if path, _, _ := bytes.Cut(h.RequestURI(), []byte("?")); isDecisionPath(path) {
		pathKey, _ := splitKeyPath(path)
		if _, project, refusal := p.authenticate(h, pathKey); refusal == nil {
			config.MaxRequestBodySize = project.MaxBody
			if h.ContentLength() == chunked {
				// fasthttp forgets the headers of a chunked body that it gives up
				// on. Reading on lets relay refuse it in the caller's own format.
				config.MaxRequestBodySize += chunkedSlack
			}
		}
	}
	return config
}

// refuseUnread answers a request that the server could not or would not read.
func (p *Proxy) refuseUnread(ctx *fasthttp.RequestCtx, err error, tooLarge fasthttp.RequestHandler) {
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, fasthttp.ErrTimeout) {
		ctx.Error("the request did not arrive in time", fasthttp.StatusRequestTimeout)
		return
	}
	socket := ctx.Conn()
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	if s, ok := socket.(*sock.Conn); ok {
		s.Linger()
	}

	_, longHeaders := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case longHeaders:
		ctx.Error("the headers are larger than 64 KiB", fasthttp.StatusRequestHeaderFieldsTooLarge)
	case !errors.Is(err, fasthttp.ErrBodyTooLarge):
		ctx.Error("the request is not valid HTTP/1.1", fasthttp.StatusBadRequest)
	case !ctx.IsPost() || !isDecisionPath(ctx.URI().PathOriginal()):
		tooLarge(ctx)
	default:
		p.meter.requests.Add(1)
		pathKey, _ := splitKeyPath(ctx.URI().PathOriginal())
		_, project, refusal := p.authenticate(&ctx.Request.Header, pathKey)
		if refusal == nil {
			refusal = failTooLarge
		}
		p.fail(ctx, project, refusal)
	}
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
