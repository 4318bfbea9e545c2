package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
)

// roomyConnections keep their buffers, 76 KiB each, between requests. Any more
// borrow them for each request, which costs a system call and some bookkeeping.
const roomyConnections = 512

// Serve answers the connections of ln until Shutdown.
func (s *Server) Serve(ln net.Listener) error {
	var lean sync.WaitGroup
	defer lean.Wait()
	defer s.overflow.Close()
	lean.Go(func() { _ = s.lean.Serve(s.overflow) }) // Its listener has no failure but its end.
	return s.roomy.Serve(splitter{ln, s})
}

// Shutdown stops listening, and waits for the requests that are under way until ctx ends.
func (s *Server) Shutdown(ctx context.Context) error {
	lean := make(chan error)
	go func() { lean <- s.lean.ShutdownWithContext(ctx) }()
	return errors.Join(s.roomy.ShutdownWithContext(ctx), <-lean)
}

func (s *Server) connections() int {
	return int(s.roomy.GetOpenConnectionsCount() + s.lean.GetOpenConnectionsCount())
}

// A splitter passes on to the lean server what the roomy one has no room for.
type splitter struct {
	net.Listener
	server *Server
}

func (s splitter) Accept() (net.Conn, error) {
	for {
		c, err := s.Listener.Accept()
		if err != nil || s.server.roomy.GetOpenConnectionsCount() < roomyConnections {
			return c, err
		}
		select {
		case s.server.overflow.conns <- c:
		case <-s.server.overflow.closed:
			c.Close()
		}
	}
}

// An overflow is a listener for connections that another has accepted.
type overflow struct {
	conns  chan net.Conn
	closed chan struct{}
	close  func()
}

func newOverflow() *overflow {
	closed := make(chan struct{})
	return &overflow{make(chan net.Conn), closed, sync.OnceFunc(func() { close(closed) })}
}

func (o *overflow) Accept() (net.Conn, error) {
	select {
	case c := <-o.conns:
		return c, nil
	case <-o.closed:
		return nil, net.ErrClosed
	}
}

func (o *overflow) Close() error   { o.close(); return nil }
func (o *overflow) Addr() net.Addr { return &net.TCPAddr{} }
