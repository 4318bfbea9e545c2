package proxy

import (
	"bytes"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/http1"
	"trimset.dev/trimset/proxy/internal/sock"
)

const (
	// idleTimeout is longer than that of common load balancers and clients, so that it is they who close.
	idleTimeout = 11 * time.Minute
	// spareTimeout is how long a connection past the limit may take to send its request.
	spareTimeout = 5 * time.Second
)

// A caller is a connection to the server, with the request that it is at.
type caller struct {
	*Server
	socket  *sock.Conn
	conn    net.Conn    // the socket, or TLS on top of it
	spare   bool        // it came past the limit
	idle    atomic.Bool // whoever clears it says whether the next request is served
	lastKey keyMemo

	request       http1.Message
	pathKey, path []byte // as splitKeyPath gives them
	query         []byte // with its "?"
	unread        bool   // some of the request is still to come
	last          bool   // the connection ends with this request
}

func (c *caller) serve() {
	defer c.close()
	timeout := c.Limits.ReadTimeout
	if c.spare {
		timeout = min(timeout, spareTimeout)
	}
	c.request.Reset(c.conn)
	for wait := timeout; !c.last && c.await(wait); wait = idleTimeout {
		_ = c.socket.SetReadDeadline(time.Now().Add(timeout)) // If it is closed, the read says so.
		c.unread = true
		if err := c.request.ReadRequest(); err != nil {
			c.request.Head = http1.Head{}
			c.refuseUnread(err)
			return
		}
		c.answer()
	}
}

// await reports whether a request has begun to arrive, and is to be served.
func (c *caller) await(within time.Duration) bool {
	_ = c.socket.SetReadDeadline(time.Now().Add(within))
	c.idle.Store(true)
	return !c.stopping.Load() && c.request.Await() == nil && c.idle.Swap(false)
}

func (c *caller) close() {
	if cause := recover(); cause != nil {
		c.proxy.logPanic("serving a connection panicked", cause)
	}
	c.request.Release()
	if c.unread || c.request.Buffered() {
		c.socket.Linger()
	}
	c.conn.Close()
}

func (c *caller) answer() {
	whole, _, _ := bytes.Cut(c.request.Target, []byte("?"))
	c.pathKey, c.path = splitKeyPath(whole)
	c.query = c.request.Target[len(whole):]

	switch method := relayedMethod(c.path, len(c.pathKey) > 0); {
	case !c.Relays:
		c.route(c.Routes.Handler)
	case string(c.request.Method) == method:
		c.relay()
	case len(c.pathKey) > 0:
		c.refuseCall(failNotRelayed)
	case method != "" && string(c.path) != "/": // where the console begins too
		c.route(func(ctx *fasthttp.RequestCtx) {
			ctx.Response.Header.Set(fasthttp.HeaderAllow, method)
			c.Routes.MethodNotAllowed(ctx)
		})
	default:
		c.route(c.Routes.Handler)
	}
}

// readBody answers the request itself if it fails for any cause but the limits.
func (c *caller) readBody(limit int) error {
	err := c.request.ReadBody(limit, &c.budget)
	if c.unread = err != nil; c.unread && !errors.Is(err, http1.ErrLongBody) && !errors.Is(err, http1.ErrNoRoom) {
		c.refuseUnread(err)
	}
	return err
}

// refuseUnread answers a request that could not be read.
func (c *caller) refuseUnread(err error) {
	status, code, message := fasthttp.StatusBadRequest, "malformed", http1.ErrMalformed.Error()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		status, code, message = fasthttp.StatusRequestTimeout, "read_timeout", "the request did not arrive in time"
	case errors.Is(err, http1.ErrLongHead):
		status, code, message = fasthttp.StatusRequestHeaderFieldsTooLarge, "headers_too_large", err.Error()
	}
	c.proxy.meter.failures.add(code)
	c.handle(func(ctx *fasthttp.RequestCtx) { ctx.Error(message, status) })
}

// connection settles whether the reply is the last, and returns what its Connection header says, if anything.
func (c *caller) connection() string {
	switch c.last = c.spare || c.unread || c.request.Close || c.stopping.Load(); {
	case c.last:
		return "close"
	case c.request.Old:
		return "keep-alive"
	}
	return ""
}
