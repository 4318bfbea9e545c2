package sock_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"trimset.dev/trimset/proxy/internal/sock"
)

// pair returns the two ends of a loopback connection.
func pair(t *testing.T) (*sock.Conn, *net.TCPConn) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	peer, dialErr := net.Dial("tcp", ln.Addr().String())
	accepted, err := ln.Accept()
	if err := errors.Join(dialErr, err); err != nil {
		t.Fatal(err)
	}
	c, err := sock.New(accepted.(*net.TCPConn))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { peer.Close(); c.Close() })
	return c, peer.(*net.TCPConn)
}

// TestEchoes runs many connections at once, so that writes are queued, against
// peers that read only after sending everything, so that writes stall.
func TestEchoes(t *testing.T) {
	for _, procs := range []int{1, 4} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
		var all sync.WaitGroup
		for i := range 32 {
			c, peer := pair(t)
			sent := make([]byte, 1+i*i*i*200)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sent)
			all.Go(func() {
				_, err := io.CopyBuffer(struct{ io.Writer }{c}, struct{ io.Reader }{c}, make([]byte, 500<<(i%8)))
				if err := errors.Join(err, c.Close()); err != nil {
					t.Error(err)
				}
			})
			written := make(chan struct{})
			all.Go(func() {
				_, err := peer.Write(sent)
				if err := errors.Join(err, peer.CloseWrite()); err != nil {
					t.Error(err)
				}
				close(written)
			})
			all.Go(func() {
				select {
				case <-written:
				case <-time.After(200 * time.Millisecond): // the buffers are full both ways
				}
				if got, err := io.ReadAll(peer); err != nil || !bytes.Equal(got, sent) {
					t.Errorf("sent %d bytes and got %d back, %v", len(sent), len(got), err)
				}
			})
		}
		all.Wait()
	}
}

func TestOnlyTheLatestDeadlineCounts(t *testing.T) {
	c, peer := pair(t)
	read := func(within time.Duration) error {
		_ = c.SetReadDeadline(time.Now().Add(within))
		_, err := c.Read(make([]byte, 8))
		return err
	}
	answerIn := func(d time.Duration) { time.AfterFunc(d, func() { _, _ = peer.Write([]byte("x")) }) }

	answerIn(10 * time.Millisecond)
	if err := read(time.Hour); err != nil {
		t.Fatal(err)
	}
	if err := read(10 * time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a deadline moved forward gave %v", err)
	}
	answerIn(0)
	_ = read(50 * time.Millisecond)
	answerIn(150 * time.Millisecond)
	if err := read(time.Hour); err != nil {
		t.Fatalf("a deadline moved back gave %v", err)
	}
}

func TestAStalledWriteTimesOut(t *testing.T) {
	c, _ := pair(t)
	_ = c.SetDeadline(time.Now().Add(100 * time.Millisecond))
	if n, err := c.Write(make([]byte, 64<<20)); n == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("wrote %d bytes, %v", n, err)
	}
}

func TestCloseEndsARead(t *testing.T) {
	c, _ := pair(t)
	closed := make(chan error)
	time.AfterFunc(10*time.Millisecond, func() { closed <- c.Close() })
	if _, err := c.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the read gave %v", err)
	}
	if err := <-closed; err != nil {
		t.Error(err)
	}
	if _, err := c.Write([]byte("x")); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a later write gave %v", err)
	}
}

func TestLingeringLetsASenderReadTheReply(t *testing.T) {
	c, peer := pair(t)
	go func() {
		_, _ = c.Write([]byte("too large"))
		c.Linger()
		c.Close()
	}()
	_, err := peer.Write(make([]byte, 32<<20))
	if reply, readErr := io.ReadAll(peer); errors.Join(err, readErr) != nil || string(reply) != "too large" {
		t.Errorf("got %q, %v, %v", reply, err, readErr)
	}
}
