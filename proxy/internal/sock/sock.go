// Package sock is a TCP connection that makes fewer and cheaper system calls
// than the net package does. They are most of what relaying a call costs.
package sock

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// Bounds on how long, and for how many bytes, Close waits for a sender.
const (
	lingerTime  = 5 * time.Second
	lingerBytes = 256 << 20
)

// A Conn is a net.Conn for one goroutine. Only Close and the deadline methods
// may be called from others.
type Conn struct {
	net.Conn

	raw    syscall.RawConn
	linger bool

	// The operation under way. The callbacks are bound once, since a closure
	// for each would allocate.
	buf       []byte
	n         int
	errno     syscall.Errno
	meanwhile func()

	onRead, onWrite, onAsk func(fd uintptr) (done bool)
}

// New wraps c.
func New(c *net.TCPConn) (*Conn, error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &Conn{Conn: c, raw: raw}
	s.onRead, s.onWrite, s.onAsk = s.tryRead, s.tryWrite, s.tryAsk
	return s, nil
}

// Read implements io.Reader.
func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.begin(p)
	n, err := c.end("read", c.raw.Read(c.onRead))
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

// Write implements io.Writer.
func (c *Conn) Write(p []byte) (int, error) {
	c.begin(p)
	return c.end("write", c.raw.Write(c.onWrite))
}

// Ask writes a request, runs meanwhile, and waits until there is something to
// read. A Read straight after a Write would first try in vain, because the
// runtime forgets readiness each time that a Read starts. Writing from inside
// the Read means that the reply's arrival cannot be forgotten.
//
// A request too large for one write is finished the usual way, without the wait.
func (c *Conn) Ask(request []byte, meanwhile func()) error {
	c.begin(request)
	c.meanwhile = meanwhile
	n, err := c.end("write", c.raw.Read(c.onAsk))
	if err != nil || n == len(request) {
		return err
	}
	if _, err := c.Write(request[n:]); err != nil {
		return err
	}
	meanwhile()
	return nil
}

func (c *Conn) begin(p []byte) { c.buf, c.n, c.errno = p, 0, 0 }

func (c *Conn) end(op string, err error) (int, error) {
	c.buf, c.meanwhile = nil, nil
	if err == nil && c.errno != 0 {
		err = &net.OpError{Op: op, Net: "tcp", Addr: c.RemoteAddr(), Err: os.NewSyscallError(op, c.errno)}
	}
	return c.n, err
}

func (c *Conn) tryRead(fd uintptr) bool {
	for {
		switch n, errno := receive(fd, c.buf); errno {
		case 0:
			c.n = n
			return true
		case syscall.EINTR:
		case syscall.EAGAIN:
			return false
		default:
			c.errno = errno
			return true
		}
	}
}

func (c *Conn) tryWrite(fd uintptr) bool {
	for c.n < len(c.buf) {
		switch n, errno := send(fd, c.buf[c.n:]); errno {
		case 0:
			c.n += n
		case syscall.EINTR:
		case syscall.EAGAIN:
			return false
		default:
			c.errno = errno
			return true
		}
	}
	return true
}

func (c *Conn) tryAsk(fd uintptr) bool {
	woken := c.n > 0
	if woken || !c.tryWrite(fd) || c.errno != 0 {
		return true
	}
	c.meanwhile()
	return false
}

// Linger makes Close wait for the peer to stop sending. Closing over unread
// bytes resets the connection, and the peer would lose the reply that says why
// its request was refused.
func (c *Conn) Linger() { c.linger = true }

// Close implements io.Closer.
func (c *Conn) Close() error {
	if c.linger && c.Conn.(*net.TCPConn).CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.CopyN(io.Discard, c.Conn, lingerBytes) // any ending will do
	}
	return c.Conn.Close()
}
