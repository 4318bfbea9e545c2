package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"time"

	"trimset.dev/trimset/proxy/internal/http1"
	"trimset.dev/trimset/proxy/internal/sock"
)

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
func (c *conn) roundTrip(req *Request, reply *http1.Message, deadline time.Time) (answered, reusable bool, err error) {
	if err := c.socket.SetDeadline(deadline); err != nil {
		return false, false, err
	}
	// A server that refuses a request may answer and close before it has read
	// all of it, so a failed write is still followed by a read.
	var sendErr error
	req.message, sendErr = http1.Write(c.stream, req.message, req.Body)
	req.Meanwhile()

	reply.Reset(c.stream)
	if err := reply.Await(); err != nil {
		return false, false, cmp.Or(sendErr, err)
	}
	if err = reply.ReadReply(); err == nil {
		err = reply.ReadBody(MaxReplyBytes, nil)
	}
	return true, err == nil && sendErr == nil && !reply.Buffered() && !reply.Close, err
}
