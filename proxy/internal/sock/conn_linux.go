//go:build amd64 || arm64

package sock

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Conn is a net.Conn for one goroutine. Only Close and SetWriteDeadline may
// be called from others, and a deadline does not reach a call that is waiting.
type Conn struct {
	fd     int
	poller *poller

	reading  sync.Mutex // guards the next four, and is held while a receive uses fd
	pending  bool       // there may be something to receive
	offered  []byte     // by a Read that waits, for the poller to fill
	received int        // bytes that the poller has put there
	readErr  error
	readable signal
	readBy   time.Time

	// writing is held from a Write until its bytes are sent, which for a queued
	// write is after it has returned.
	writing  sync.Mutex
	writeErr error       // of a queued write
	stalled  atomic.Bool // a write waits for writable
	writable signal
	writeBy  atomic.Int64 // Unix nanoseconds, or 0

	hungUp, closed, linger atomic.Bool

	local, remote net.Addr
}

// New takes over c's socket, and closes c.
func New(c *net.TCPConn) (*Conn, error) {
	defer c.Close()
	raw, err := c.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &Conn{local: c.LocalAddr(), remote: c.RemoteAddr()}
	s.readable.init()
	s.writable.init()
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, dupErr); err != nil {
		return nil, err
	}
	if err := watch(s); err != nil {
		return nil, errors.Join(err, unix.Close(s.fd))
	}
	return s, nil
}

// HungUp reports whether the peer is known to have closed its side.
func (c *Conn) HungUp() bool { return c.hungUp.Load() }

// Read implements io.Reader.
func (c *Conn) Read(p []byte) (n int, err error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	for n == 0 && err == nil && len(p) > 0 {
		switch {
		case c.closed.Load():
			err = c.fail("read", net.ErrClosed)
		case c.readErr != nil:
			err = c.readErr
		case c.pending:
			t := transfer{bytes: p}
			t.n, t.errno = receiving.carry(c.fd, p)
			c.noteLocked(&t)
			n = t.n
		default:
			n, err = c.awaitLocked(p)
		}
	}
	return n, err
}

// noteLocked learns from a receive whether the next would be in vain.
func (c *Conn) noteLocked(t *transfer) {
	switch {
	case t.n > 0:
		// The end of the stream may have come with these bytes, and then has no event of its own.
		c.pending = t.n == len(t.bytes) || c.hungUp.Load()
	case t.errno == 0:
		c.readErr = io.EOF
	case t.errno == syscall.EAGAIN:
		c.pending = false
	case t.errno != syscall.EINTR:
		c.readErr = c.fail("read", t.errno)
	}
}

// awaitLocked lets go of the lock while it waits. It may return nothing.
func (c *Conn) awaitLocked(p []byte) (n int, err error) {
	c.offered = p
	c.reading.Unlock()
	inTime := c.readable.wait(c.readBy)
	c.reading.Lock()
	if n, c.offered, c.received = c.received, nil, 0; n == 0 && !inTime {
		return 0, c.fail("read", os.ErrDeadlineExceeded)
	}
	return n, nil
}

// sendLocked sends what the socket takes at once, and returns the rest.
func (c *Conn) sendLocked(p []byte) (rest []byte, err error) {
	for len(p) > 0 {
		switch n, errno := sending.carry(c.fd, p); errno {
		case 0, syscall.EINTR:
			p = p[n:]
		case syscall.EAGAIN:
			return p, nil
		default:
			return p, c.fail("write", errno)
		}
	}
	return nil, nil
}

// sendAllLocked is sendLocked that waits for room.
func (c *Conn) sendAllLocked(p []byte) (rest []byte, err error) {
	if p, err = c.sendLocked(p); err != nil || len(p) == 0 {
		return p, err
	}
	c.stalled.Store(true) // before trying again, so that no signal falls between
	defer c.stalled.Store(false)
	for {
		if p, err = c.sendLocked(p); err != nil || len(p) == 0 {
			return p, err
		}
		deadline := time.Now().Add(stallTime)
		if by := c.writeBy.Load(); by != 0 {
			deadline = time.Unix(0, by)
		}
		if !c.writable.wait(deadline) {
			return p, c.fail("write", os.ErrDeadlineExceeded)
		}
	}
}

// Write implements io.Writer. Like the kernel's own buffer, the queue may
// report a failure only to the next Write.
func (c *Conn) Write(p []byte) (int, error) {
	c.writing.Lock()
	if err := c.writeErr; err != nil {
		c.writing.Unlock()
		return 0, err
	}
	if c.poller.enqueue(c, p) {
		return len(p), nil
	}
	defer c.writing.Unlock()
	rest, err := c.sendAllLocked(p)
	return len(p) - len(rest), err
}

// finishQueued completes a Write that was queued, without blocking its caller.
// After a failure it tries again, and so learns the error.
func (c *Conn) finishQueued(rest []byte) {
	if len(rest) == 0 {
		c.writing.Unlock()
		return
	}
	go func(rest []byte) { // Close waits for it
		defer c.writing.Unlock()
		_, c.writeErr = c.sendAllLocked(rest)
	}(bytes.Clone(rest))
}

// CloseWrite shuts the sending side.
func (c *Conn) CloseWrite() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.writeErr != nil {
		return c.writeErr
	}
	return unix.Shutdown(c.fd, unix.SHUT_WR)
}

func (c *Conn) close() error {
	if c.closed.Swap(true) {
		return c.fail("close", net.ErrClosed)
	}
	c.readable.end()
	c.writing.Lock()
	defer c.writing.Unlock()
	c.reading.Lock()
	defer c.reading.Unlock()
	c.writeErr = c.fail("write", net.ErrClosed)
	c.writable.end()
	return errors.Join(c.poller.forget(c), unix.Close(c.fd))
}

func (c *Conn) fail(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.local, Addr: c.remote, Err: err}
}

// LocalAddr implements net.Conn.
func (c *Conn) LocalAddr() net.Addr { return c.local }

// RemoteAddr implements net.Conn.
func (c *Conn) RemoteAddr() net.Addr { return c.remote }

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(t time.Time) error {
	c.readBy = t
	return c.SetWriteDeadline(t)
}

// SetReadDeadline implements net.Conn. It bounds only the waiting.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.readBy = t
	return nil
}

// SetWriteDeadline implements net.Conn. It bounds only the waiting.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	if t.IsZero() {
		c.writeBy.Store(0)
	} else {
		c.writeBy.Store(t.UnixNano())
	}
	return nil
}
