package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/proxy/internal/socket"
	"trimset.dev/trimset/proxy/upstream"
)

const (
	// spareConnections are accepted past the limit, to be told why they are refused.
	spareConnections = 1024
	// idleTimeout is longer than that of common load balancers and clients, so that it is they who close.
	idleTimeout = 11 * time.Minute
)

// Limits bound what callers can make a gateway hold.
type Limits struct {
	Connections int
	BodyBytes   int64         // of the large calls under way: their bodies, their replies, and the space to read them
	ReadTimeout time.Duration // for a request to arrive, and for a model's reply to be taken
}

// ServerConfig says what a Server serves.
type ServerConfig struct {
	Relays bool           // calls to the models
	Routes *router.Router // all other requests
	Limits Limits
	// These answer for a route whose request was not read.
	TooLarge, Overloaded fasthttp.RequestHandler
}

// A Server relays calls, and hands other requests to the routes.
type Server struct {
	ServerConfig
	proxy       *Proxy
	http        *fasthttp.Server
	bare, keyed *router.Router // the relayed routes, without and under a key in the path
	memory      *memory
	stopping    atomic.Bool
	serving     sync.WaitGroup

	mu      sync.Mutex
	callers map[*caller]struct{}
	spares  int // among them
}

// NewServer returns a server for p.
func (p *Proxy) NewServer(config ServerConfig) *Server {
	s := &Server{ServerConfig: config, proxy: p, memory: newMemory(config.Limits.BodyBytes), callers: map[*caller]struct{}{}}
	s.mountRelays()
	s.http = &fasthttp.Server{
		Handler:       handler((*caller).answer),
		ErrorHandler:  func(ctx *fasthttp.RequestCtx, err error) { callerOf(ctx.Conn()).refuseUnread(ctx, err) },
		ExpectHandler: func(ctx *fasthttp.RequestCtx) int { return callerOf(ctx.Conn()).expect(ctx) },
		ConnState:     func(conn net.Conn, state fasthttp.ConnState) { callerOf(conn).enter(state) },
		Logger:        log.New(io.Discard, "", 0), // It would quote requests, and the keys in them.

		Concurrency:     config.Limits.Connections + spareConnections,
		ReadTimeout:     config.Limits.ReadTimeout,
		IdleTimeout:     idleTimeout,
		ReadBufferSize:  upstream.MaxHeaderBytes,
		WriteBufferSize: 16 << 10,
		// A handler reads the body, once it has checked the key. With a stream,
		// the size is only how much fasthttp reads ahead.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,

		NoDefaultServerHeader: true,
		NoDefaultContentType:  true,
		NoDefaultDate:         true,
		LazyRequestTime:       true,
	}
	return s
}

// A Listener takes callers' connections.
type Listener struct {
	net.Listener
	tls *tls.Config
}

// Listen listens on a TCP address, with TLS if config is not nil.
func Listen(addr string, config *tls.Config) (*Listener, error) {
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	return &Listener{ln, config}, nil
}

// Serve takes connections until ln is closed. Those that it has taken are served until Shutdown.
func (s *Server) Serve(ln *Listener) {
	for {
		tcp, err := ln.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		c := &caller{Server: s, between: true}
		if err == nil {
			c.socket, err = socket.New(tcp.(*net.TCPConn))
		}
		if err != nil { // such as a shortage of file descriptors, which passes
			s.proxy.meter.failures.add(codeAcceptFailed)
			s.proxy.log.Warn("cannot take a connection", zap.Error(err))
			time.Sleep(50 * time.Millisecond)
			continue
		}
		if !s.admit(c, ln.tls) {
			s.proxy.meter.failures.add(failOverloaded.code)
			c.socket.Close()
		}
	}
}

// admit starts to serve c, unless it is past even the spare connections.
func (s *Server) admit(c *caller, config *tls.Config) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.spare = len(s.callers)-s.spares >= s.Limits.Connections
	if s.stopping.Load() || c.spare && s.spares == spareConnections {
		return false
	}
	s.callers[c] = struct{}{}
	if c.spare {
		s.spares++
	}
	s.serving.Go(func() {
		defer s.forget(c)
		c.serve(config)
	})
	return true
}

func (s *Server) forget(c *caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.callers, c)
	if c.spare {
		s.spares--
	}
}

// Shutdown closes the idle connections, and waits for the requests that are under way until ctx ends.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stopping.Store(true)
	for c := range s.callers {
		if c.idle.Swap(false) {
			c.socket.Close()
		}
	}
	s.mu.Unlock()

	done := make(chan struct{})
	go func() { s.serving.Wait(); close(done) }()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
