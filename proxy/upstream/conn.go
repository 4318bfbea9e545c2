package upstream

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/internal/socket"
)

var (
	errStale     = errors.New("the connection had ended, or held bytes that no call asked for")
	errJustEnded = errors.New("the connection ended as the call was sent")
	// fasthttp's own errors can quote the reply.
	errMalformed = errors.New("the reply is not valid HTTP, broke off, or has too many headers")
)

// A conn is a connection to a replica. fasthttp's client keeps it between calls.
type conn struct {
	net.Conn // the socket, or TLS on top of it
	socket   *socket.Conn
	client   *fasthttp.HostClient
	// roundTrip bounds how long after a call the news can come that the replica had closed before it.
	roundTrip time.Duration
	retireAt  time.Time
	used      bool
	release   func(reusable bool) // gives it back to client, or closes it

	onSend  func() bool // send, made once
	call    *Call
	sendErr error
	readErr error // the last one, which fasthttp does not always pass on
	stray   [1]byte
}

func (c *conn) Read(p []byte) (n int, err error) {
	n, c.readErr = c.Conn.Read(p)
	return n, c.readErr
}

// Close skips TLS's farewell, which could block. HTTP frames its own messages.
func (c *conn) Close() error { return c.socket.Close() }

// exchange sends a call at the given time and reads its reply.
func (c *conn) exchange(call *Call, now time.Time) (reusable bool, err error) {
	reused := c.used
	c.call, c.used, c.sendErr, c.socket.Watch = call, true, nil, call.Watch
	defer func() { c.call, c.socket.Watch = nil, nil }()
	_ = c.socket.SetDeadline(call.Deadline)
	if err := c.socket.Ask(c.onSend); err != nil {
		return false, err
	}
	if errors.Is(c.sendErr, errStale) {
		if reused {
			return false, errStale
		}
		return false, &dialError{errStale}
	}

	// A server that refuses a request may answer and close before it has read
	// all of it, so a failed write is still followed by a read.
	r := c.client.AcquireReader(c)
	defer c.client.ReleaseReader(r)
	if _, err := r.Peek(1); err != nil {
		if reused && !gaveUp(err) && time.Since(now) <= c.roundTrip {
			return false, errJustEnded
		}
		return false, cmp.Or(c.sendErr, err)
	}
	if err := c.readReply(r); err != nil {
		return false, err
	}
	return c.sendErr == nil && r.Buffered() == 0 && !call.Reply.ConnectionClose() && now.Before(c.retireAt), nil
}

func gaveUp(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, ErrCallerGone)
}

// send writes the call unless the connection is stale, and reports whether to wait for the reply.
func (c *conn) send() bool {
	if n, err := c.socket.Poll(c.Conn, c.stray[:]); n > 0 || err != nil {
		c.sendErr = errStale
		return false
	}
	w := c.client.AcquireWriter(c)
	c.sendErr = c.call.Request.Write(w)
	if c.sendErr == nil {
		c.sendErr = w.Flush()
	}
	c.client.ReleaseWriter(w)
	if c.call.Meanwhile != nil {
		c.call.Meanwhile()
	}
	return c.sendErr == nil
}

func (c *conn) readReply(r *bufio.Reader) (err error) {
	head := c.call.Reply
	for final := false; !final; final = head.StatusCode() >= http.StatusOK {
		if head.Read(r) != nil || head.StatusCode() == http.StatusSwitchingProtocols || head.Len() > MaxHeaderLines {
			return c.broken()
		}
	}
	body, length := io.Reader(r), head.ContentLength()
	switch {
	case head.StatusCode() == http.StatusNoContent, head.StatusCode() == http.StatusNotModified:
		length = 0
	case length == Chunked:
		// A response of its own takes the trailer, which would else join the headers.
		chunks := &fasthttp.Response{StreamBody: true}
		defer chunks.Reset()
		chunks.Header.SetContentLength(Chunked)
		if chunks.ReadBody(r, 0) != nil {
			return c.broken()
		}
		body = chunks.BodyStream()
	}
	c.call.ReplyBody, err = c.call.Share.Read(c.call.ReplyBody, body, length, MaxReplyBytes)
	if err != nil && !budget.OverLimit(err) {
		return c.broken()
	}
	return err
}

// Chunked is fasthttp's content length for a body that comes in chunks.
const Chunked = -1

func (c *conn) broken() error {
	if c.readErr != nil {
		return fmt.Errorf("reading the reply: %w", c.readErr)
	}
	return errMalformed
}
