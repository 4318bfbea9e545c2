// Package socket wraps a TCP connection so that it makes fewer and cheaper
// system calls, which are most of what relaying a call costs.
package socket

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// watchEvery is how often a read that waits calls Watch.
	watchEvery = 200 * time.Millisecond
	// stallTime bounds a write that has no deadline.
	stallTime = time.Minute
)

var (
	oneCore = runtime.NumCPU() == 1
	asking  atomic.Int32 // connections in Ask, counted only on one core
)

// A Conn is for one goroutine, but any other may close it.
//
// Setting a deadline only notes it. The runtime's timer is moved when it would
// fire too late or has fired too early, which is seldom.
type Conn struct {
	net.Conn
	// Watch, if set, is called now and then while a read waits. Its error ends the read.
	Watch func() error

	raw                         syscall.RawConn
	readDeadline, writeDeadline time.Time
	timer                       time.Time // the runtime's read deadline
	polling                     bool

	// The runtime takes callbacks. These are made once, with their arguments here.
	onRead, onAsk   func(fd uintptr) bool
	onPoll, onWrite func(fd uintptr)
	buf             []byte
	n               int
	err             error
	send            func() bool
}

// New wraps tcp, or closes it and fails.
func New(tcp *net.TCPConn) (*Conn, error) {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	c := &Conn{Conn: tcp, raw: raw}
	c.onWrite = func(fd uintptr) { c.n, c.err = write(fd, c.buf) }
	c.onPoll = func(fd uintptr) { c.n, c.err = read(fd, c.buf) }
	c.onRead = func(fd uintptr) bool {
		c.n, c.err = read(fd, c.buf)
		return !errors.Is(c.err, syscall.EAGAIN)
	}
	c.onAsk = func(uintptr) bool {
		send := c.send
		c.send = nil
		return send == nil || !send()
	}
	return c, nil
}

// Read implements net.Conn.
func (c *Conn) Read(p []byte) (int, error) {
	var err error
	c.buf = p
	if c.polling {
		err = c.raw.Control(c.onPoll)
	} else {
		err = c.wait(c.onRead)
	}
	c.buf = nil
	switch {
	case err != nil:
		return 0, err
	case c.err == nil && c.n == 0 && len(p) > 0:
		return 0, io.EOF
	case c.err == nil:
		return c.n, nil
	case errors.Is(c.err, syscall.EAGAIN):
		return 0, os.ErrDeadlineExceeded // the one error that TLS can go on from
	}
	return 0, os.NewSyscallError("read", c.err)
}

// Poll reads from stream, which is c or TLS on top of it, without waiting.
// It returns 0 and no error if the peer is there and has sent nothing.
func (c *Conn) Poll(stream io.Reader, p []byte) (int, error) {
	c.polling = true
	n, err := stream.Read(p)
	c.polling = false
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, nil
	}
	return n, err
}

// Ask calls send and, if that returns true, waits until there is something to
// read. A plain read after a write would first try in vain. Bytes that came
// earlier do not end the wait, so send must Poll before it writes.
func (c *Conn) Ask(send func() bool) error {
	if oneCore {
		asking.Add(1)
		defer asking.Add(-1)
	}
	c.send = send
	return c.wait(c.onAsk)
}

// wait calls try, and again whenever the socket may have become readable, until it returns true.
func (c *Conn) wait(try func(fd uintptr) bool) error {
	if c.timer.IsZero() || !c.readDeadline.IsZero() && c.readDeadline.Before(c.timer) {
		c.setTimer()
	}
	for {
		err := c.raw.Read(try)
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) || !c.readDeadline.IsZero() && time.Until(c.readDeadline) <= 0 {
			return err
		}
		if c.Watch != nil {
			if err := c.Watch(); err != nil {
				return err
			}
		}
		c.setTimer()
	}
}

func (c *Conn) setTimer() {
	c.timer = c.readDeadline
	if c.Watch != nil && time.Until(c.timer) > watchEvery {
		c.timer = time.Now().Add(watchEvery)
	}
	_ = c.Conn.SetReadDeadline(c.timer) // If it is closed, the read says so.
}

// Write implements net.Conn.
func (c *Conn) Write(p []byte) (int, error) {
	if asking.Load() > 1 {
		// Other calls that are ready then write right after this one, so a
		// peer on this machine is woken once for all of them. That took a
		// saturated small call from 2.2 times nginx's CPU to 1.9.
		runtime.Gosched()
	}
	c.buf, c.n = p, 0
	err := c.raw.Control(c.onWrite)
	c.buf = nil
	sent := max(c.n, 0)
	if err != nil || sent == len(p) {
		return sent, err
	}
	// The peer is slow, or gone. The net package waits for it, or names the error.
	_ = c.Conn.SetWriteDeadline(cmp.Or(c.writeDeadline, time.Now().Add(stallTime)))
	n, err := c.Conn.Write(p[sent:])
	return sent + n, err
}

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(t time.Time) error {
	c.readDeadline, c.writeDeadline = t, t
	return nil
}

// SetReadDeadline implements net.Conn.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.readDeadline = t
	return nil
}

// SetWriteDeadline implements net.Conn.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	c.writeDeadline = t
	return nil
}

// CloseWrite tells the peer that nothing more will come.
func (c *Conn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }
