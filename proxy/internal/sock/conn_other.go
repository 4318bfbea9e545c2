//go:build !linux || !(amd64 || arm64)

package sock

import (
	"net"
	"sync/atomic"
)

// A Conn is a net.Conn.
type Conn struct {
	*net.TCPConn
	linger atomic.Bool
}

// New takes over c.
func New(c *net.TCPConn) (*Conn, error) { return &Conn{TCPConn: c}, nil }

// HungUp would report that the peer has closed. Here only Read tells.
func (c *Conn) HungUp() bool { return false }

func (c *Conn) close() error { return c.TCPConn.Close() }
