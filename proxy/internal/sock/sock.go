// Package sock is a TCP connection that makes fewer and cheaper system calls
// than the net package does. They are most of what relaying a call costs.
//
// On Linux it keeps track of readiness itself, so a read is made only when it
// will succeed, and under load the reads of many connections share a system call,
// as do their small writes. Elsewhere it is the net package's connection.
//
// Like the net package's, its pollers last as long as the process.
package sock

import (
	"io"
	"time"
)

const (
	// stallTime bounds a write with no deadline, once the peer stops reading.
	stallTime = time.Minute

	// Bounds on how long, and for how many bytes, Close waits for a sender.
	lingerTime  = 5 * time.Second
	lingerBytes = 256 << 20
)

// Linger makes Close wait for the peer to stop sending. Closing over unread
// bytes resets the connection, and the peer would lose the reply that says why
// its request was refused.
func (c *Conn) Linger() { c.linger.Store(true) }

// Close implements io.Closer. What has been written is sent first.
func (c *Conn) Close() error {
	if c.linger.Swap(false) && c.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.CopyN(io.Discard, c, lingerBytes) // any ending will do
	}
	return c.close()
}
