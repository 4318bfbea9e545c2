package upstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/sock"
)

// maxCopiedBody is the largest body that is copied behind its headers so that
// both leave in one system call.
const maxCopiedBody = 16 << 10

// A reader is taken only once a reply has begun to arrive, so that thousands of
// connections waiting for a slow model share a few of them.
var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, MaxHeaderBytes) }}

// A conn is a connection to a replica.
type conn struct {
	stream net.Conn // the socket, or TLS on top of it
	socket *sock.Conn
}

func dial(addr string, config *tls.Config, deadline time.Time) (*conn, error) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	socket, err := sock.New(tcp.(*net.TCPConn))
	if err != nil {
		return nil, err
	}
	c := &conn{stream: socket, socket: socket}
	if config != nil {
		secure := tls.Client(socket, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			c.close()
			return nil, err
		}
		c.stream = secure
	}
	return c, nil
}

// close skips TLS's farewell, which could block. HTTP frames its own messages.
func (c *conn) close() { _ = c.socket.Close() }

// roundTrip sends req and reads the reply. answered is true once a byte of a
// reply has arrived.
func (c *conn) roundTrip(req *Request, resp *fasthttp.Response, deadline time.Time) (answered, reusable bool, err error) {
	if err := c.socket.SetDeadline(deadline); err != nil {
		return false, false, err
	}
	// A server that refuses a request may answer and close before it has read
	// all of it, so a failed write is still followed by a read.
	sendErr := c.send(req)
	req.Meanwhile()
	if err := c.socket.Await(); err != nil {
		return false, false, err
	}

	r := readers.Get().(*bufio.Reader)
	defer readers.Put(r)
	r.Reset(c.stream)
	if _, err := r.Peek(1); err != nil {
		return false, false, cmp.Or(sendErr, err)
	}
	switch err := resp.ReadLimitBody(r, MaxReplyBytes); {
	case err != nil && !time.Now().Before(deadline):
		return true, false, os.ErrDeadlineExceeded // fasthttp has several ways to say so
	case err != nil:
		return true, false, err
	case resp.StatusCode() == fasthttp.StatusSwitchingProtocols:
		return true, false, errors.New("the upstream switched protocols unasked")
	}
	return true, sendErr == nil && r.Buffered() == 0 && !resp.ConnectionClose(), nil
}

func (c *conn) send(req *Request) error {
	body := req.Body
	if len(body) <= maxCopiedBody {
		req.message, body = append(req.message, body...), nil
	}
	_, err := c.stream.Write(req.message)
	if err == nil && body != nil {
		_, err = c.stream.Write(body)
	}
	return err
}
