package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/http1"
	"trimset.dev/trimset/proxy/internal/sock"
)

// spareConnections are accepted past the limit, to be told why they are refused.
const spareConnections = 1024

// Limits bound what callers can make a gateway hold.
type Limits struct {
	Connections int
	BodyBytes   int64         // of the large requests that are being read or served
	ReadTimeout time.Duration // from a request's first byte to its last
}

// ServerConfig says what a Server serves.
type ServerConfig struct {
	Relays bool           // calls to the models
	Routes *router.Router // all other requests
	Limits Limits
	// These answer for a route whose request was not read.
	TooLarge, Overloaded fasthttp.RequestHandler
}

// A Server reads requests. It relays calls itself, and hands the rest to the routes.
type Server struct {
	ServerConfig
	proxy    *Proxy
	budget   http1.Budget
	stopping atomic.Bool
	serving  sync.WaitGroup

	mu      sync.Mutex
	callers map[*caller]struct{}
	spares  int // among them
}

// NewServer returns a server for p.
func (p *Proxy) NewServer(config ServerConfig) *Server {
	return &Server{ServerConfig: config, proxy: p, budget: http1.Budget{Bytes: config.Limits.BodyBytes}, callers: map[*caller]struct{}{}}
}

// A Listener takes callers' connections.
type Listener struct {
	*net.TCPListener
	tls *tls.Config
}

// Listen listens on a TCP address, with TLS if config is not nil.
func Listen(addr string, config *tls.Config) (*Listener, error) {
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	return &Listener{ln.(*net.TCPListener), config}, nil
}

// Serve takes connections until ln is closed. Those that it has taken are served until Shutdown.
func (s *Server) Serve(ln *Listener) {
	for {
		tcp, err := ln.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		c := &caller{Server: s}
		if err == nil {
			c.socket, err = sock.New(tcp)
		}
		if err != nil { // such as a shortage of file descriptors, which passes
			time.Sleep(50 * time.Millisecond)
			continue
		}
		if c.conn = c.socket; ln.tls != nil {
			c.conn = tls.Server(c.socket, ln.tls)
		}
		if !s.admit(c) {
			s.proxy.meter.failures.add(failOverloaded.code)
			c.socket.Close()
		}
	}
}

// admit starts to serve c, unless it is past even the spare connections.
func (s *Server) admit(c *caller) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.spare = len(s.callers)-s.spares >= s.Limits.Connections
	if s.stopping.Load() || c.spare && s.spares == spareConnections {
		return false
	}
	if s.callers[c] = struct{}{}; c.spare {
		s.spares++
	}
	s.serving.Go(func() {
		defer s.forget(c)
		c.serve()
	})
	return true
}

func (s *Server) forget(c *caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.callers, c); c.spare {
		s.spares--
	}
}

// Shutdown closes the idle connections, and waits for the requests that are under way until ctx ends.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stopping.Store(true)
	for c := range s.callers {
		if c.idle.Swap(false) {
			s.serving.Go(func() { c.socket.Close() }) // which may wait for a last reply to leave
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
