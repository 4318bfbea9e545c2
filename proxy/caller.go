package proxy

import (
	"crypto/tls"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/internal/socket"
	"trimset.dev/trimset/proxy/upstream"
)

const (
	// spareTimeout is how long a connection past the limit may take to send its request.
	spareTimeout = 5 * time.Second
	// Bounds on how long, and for how many bytes, Close waits for a sender.
	lingerTime  = 5 * time.Second
	lingerBytes = 256 << 20
	// maxAhead is how much of the next request is read to learn whether a hang-up follows it.
	maxAhead = 16 << 10
)

// A caller is a connection to the server, as fasthttp is given it.
type caller struct {
	net.Conn // the socket, or TLS on top of it
	*Server
	socket  *socket.Conn
	spare   bool        // it came past the limit
	between bool        // no request has begun
	idle    atomic.Bool // it waits for one; whoever clears this says whether that is served
	ahead   []byte      // what watch has read of the next request
	lastKey keyMemo

	request
	share budget.Share
	call  *call // whose reply is being sent
}

// A secureCaller has the methods by which fasthttp knows TLS.
type secureCaller struct{ *caller }

// Handshake leaves the work to the first read, so that a silent peer counts as idle.
func (secureCaller) Handshake() error { return nil }

func (c secureCaller) ConnectionState() tls.ConnectionState {
	return c.Conn.(*tls.Conn).ConnectionState()
}

func callerOf(conn net.Conn) *caller {
	if c, ok := conn.(secureCaller); ok {
		return c.caller
	}
	return conn.(*caller)
}

func handler(method func(*caller, *fasthttp.RequestCtx)) fasthttp.RequestHandler {
	return func(ctx *fasthttp.RequestCtx) { method(callerOf(ctx.Conn()), ctx) }
}

func (c *caller) serve(config *tls.Config) {
	defer func() {
		if cause := recover(); cause != nil {
			c.proxy.logPanic("serving a connection panicked", cause)
		}
		c.release()
		c.socket.Close()
	}()
	c.Conn = c.socket
	conn := net.Conn(c)
	if config != nil {
		c.Conn, conn = tls.Server(c.socket, config), secureCaller{c}
	}
	_ = c.http.ServeConn(conn) // What went wrong has been counted, and told to the caller.
}

// enter follows fasthttp from one request to the next.
func (c *caller) enter(state fasthttp.ConnState) {
	c.between, c.wholePath = state != fasthttp.StateActive, c.wholePath[:0]
	c.release()
}

// release gives back the memory of a request whose reply has been sent.
func (c *caller) release() {
	c.share.Release()
	if c.call != nil {
		c.call.release()
		c.call = nil
	}
}

func (c *caller) Read(p []byte) (int, error) {
	if len(c.ahead) > 0 {
		n := copy(p, c.ahead)
		c.ahead = c.ahead[n:]
		return n, nil
	}
	if !c.between {
		return c.Conn.Read(p)
	}
	c.idle.Store(true)
	if c.stopping.Load() {
		return 0, io.EOF
	}
	n, err := c.Conn.Read(p)
	if !c.idle.Swap(false) || n == 0 {
		return 0, io.EOF // One that never began a request gets no reply.
	}
	return n, err
}

// watch fails if the caller has hung up.
func (c *caller) watch() error {
	for len(c.ahead) < maxAhead {
		c.ahead = slices.Grow(c.ahead, 64)
		n, err := c.socket.Poll(c.Conn, c.ahead[len(c.ahead):cap(c.ahead)])
		c.ahead = c.ahead[:len(c.ahead)+n]
		if err != nil {
			return upstream.ErrCallerGone
		}
		if n == 0 {
			break
		}
	}
	return nil
}

// HungUp reports whether the caller of a request has gone. Only the request's handler may call it.
func HungUp(ctx *fasthttp.RequestCtx) bool {
	c, ok := ctx.Conn().(interface{ watch() error })
	return ok && c.watch() != nil
}

func (c *caller) SetReadDeadline(t time.Time) error {
	if c.spare && time.Until(t) > spareTimeout {
		t = time.Now().Add(spareTimeout)
	}
	return c.socket.SetReadDeadline(t)
}

// Close waits for a caller that is still sending. Closing over unread bytes
// resets the connection, and it would lose the reply that says why it was refused.
func (c *caller) Close() error {
	c.release()
	if c.unread && c.socket.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.CopyN(io.Discard, c.socket, lingerBytes) // any ending will do
	}
	return c.Conn.Close()
}
