package e2e

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A tcpProxy carries TCP connections to a server of the test, and can cut them.
type tcpProxy struct {
	address string

	mu     sync.Mutex
	target string
	conns  []net.Conn
}

func newTCPProxy(t *testing.T, target string) *tcpProxy {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	c := &tcpProxy{address: ln.Addr().String(), target: target}
	var carriers sync.WaitGroup
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		for near, err := ln.Accept(); err == nil; near, err = ln.Accept() {
			far := c.connect(near)
			if far == nil {
				near.Close()
				continue
			}
			for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
				carriers.Go(func() {
					_, _ = io.Copy(ends[0], ends[1]) // Any ending ends both sides.
					ends[0].Close()
				})
			}
		}
	}()
	t.Cleanup(func() { ln.Close(); <-accepting; c.cut(); carriers.Wait() })
	return c
}

func (c *tcpProxy) connect(near net.Conn) net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	far, err := net.Dial("tcp", c.target)
	if err != nil {
		return nil
	}
	c.conns = append(c.conns, near, far)
	return far
}

// plug sends new connections to another server, or with "" to none.
func (c *tcpProxy) plug(target string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.target = target
}

func (c *tcpProxy) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.conns = nil
}
