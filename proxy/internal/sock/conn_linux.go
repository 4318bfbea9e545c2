//go:build amd64 || arm64

package sock

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Conn is a net.Conn for one goroutine. Only Close and SetWriteDeadline may
// be called from others, and a deadline does not reach a call that is waiting.
type Conn struct {
	fd     int
	poller *poller

	reading  sync.Mutex // held while a read uses fd
	drained  bool       // nothing can be read until readable is signalled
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
	s := &Conn{local: c.LocalAddr(), remote: c.RemoteAddr(), drained: true}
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

// Await waits until Read has something to return.
func (c *Conn) Await() error {
	if c.drained && !c.hungUp.Load() && !c.closed.Load() {
		if !c.readable.wait(c.readBy) {
			return c.fail("read", os.ErrDeadlineExceeded)
		}
		c.drained = false
	}
	return nil
}

// HungUp reports whether the peer is known to have closed its side.
func (c *Conn) HungUp() bool { return c.hungUp.Load() }

// Read implements io.Reader.
func (c *Conn) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if err := c.Await(); err != nil {
			return 0, err
		}
		switch n, err := c.receive(p); {
		case err == nil && n == 0:
			return 0, io.EOF
		case err == nil:
			c.drained = n < len(p) // so the next Read need not find out the hard way
			return n, nil
		case errors.Is(err, syscall.EAGAIN):
			c.drained = true
		case !errors.Is(err, syscall.EINTR):
			return 0, c.fail("read", err)
		}
	}
	return 0, nil
}

// The socket never blocks, so the scheduler is not told of these system calls.
// Telling it makes it hand the processor to another thread whenever a write to
// a local peer runs long. recvfrom and sendto also skip the kernel's file layer.

func (c *Conn) receive(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	n, _, errno := syscall.RawSyscall6(syscall.SYS_RECVFROM, uintptr(c.fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// sendLocked sends what the socket takes at once, and returns the rest.
func (c *Conn) sendLocked(p []byte) (rest []byte, err error) {
	for len(p) > 0 {
		n, _, errno := syscall.RawSyscall6(syscall.SYS_SENDTO, uintptr(c.fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), syscall.MSG_NOSIGNAL, 0, 0)
		switch errno {
		case 0:
			p = p[n:]
		case syscall.EINTR:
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

// sendQueued completes a Write that was queued, without blocking its caller.
func (c *Conn) sendQueued(p []byte) {
	rest, err := c.sendLocked(p)
	if c.writeErr = err; err != nil || len(rest) == 0 {
		c.writing.Unlock()
		return
	}
	go func(rest []byte) { // Close waits for it
		defer c.writing.Unlock()
		_, c.writeErr = c.sendAllLocked(rest)
	}(append([]byte(nil), rest...))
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
