//go:build amd64 || arm64

package sock

import (
	"bytes"
	"syscall"
	"testing"
)

func TestTransfersAreAlikeWithAndWithoutARing(t *testing.T) {
	t.Run("without", func(t *testing.T) { testTransfers(t, nil) })
	t.Run("with", func(t *testing.T) {
		r, err := newRing()
		if err != nil {
			t.Skip(err)
		}
		for range ringSize { // so that its queues wrap around
			testTransfers(t, r)
		}
	})
}

func testTransfers(t *testing.T, r *ring) {
	t.Helper()
	var ends [4]*Conn
	for i := 0; i < len(ends); i += 2 {
		fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer syscall.Close(fds[0])
		defer syscall.Close(fds[1])
		ends[i], ends[i+1] = &Conn{fd: fds[0]}, &Conn{fd: fds[1]}
	}
	if err := syscall.Shutdown(ends[3].fd, syscall.SHUT_WR); err != nil {
		t.Fatal(err)
	}
	sends := []transfer{{conn: ends[0], bytes: []byte("hello")}, {conn: ends[2], bytes: make([]byte, 1<<20)}, {conn: ends[3], bytes: []byte("x")}}
	r.carry(sending, sends)
	if whole, part, refused := sends[0], sends[1], sends[2]; whole.n != 5 || part.n == 0 || part.n == 1<<20 || refused.errno != syscall.EPIPE {
		t.Fatalf("sent %d and %d bytes, and then %v", whole.n, part.n, refused.errno)
	}
	receives := []transfer{{conn: ends[1], bytes: make([]byte, 8)}, {conn: ends[0], bytes: make([]byte, 8)}, {conn: ends[2], bytes: make([]byte, 8)}}
	r.carry(receiving, receives)
	if some, none, end := receives[0], receives[1], receives[2]; !bytes.Equal(some.bytes[:some.n], []byte("hello")) || none.errno != syscall.EAGAIN || end.n != 0 || end.errno != 0 {
		t.Fatalf("received %+v", receives)
	}
}
