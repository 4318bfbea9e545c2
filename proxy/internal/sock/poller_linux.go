//go:build amd64 || arm64

package sock

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	maxEvents = 128
	// Larger writes gain nothing from the queue, and would pay for the copy.
	maxQueuedWrite = 8 << 10
	maxQueuedBytes = 1 << 20
)

// A poller watches a share of the connections with an epoll instance, which the
// runtime's own poller watches in turn.
//
// When several connections become ready at once it lets them all run, queues
// their writes, and then sends those in a row. The kernel's network code stays
// in the processor's caches, and a peer is woken once for many messages. If
// another processor is idle the poller resumes at once, and little is queued.
type poller struct {
	fd     int
	events [maxEvents]unix.EpollEvent

	mu       sync.Mutex
	conns    map[int32]*Conn
	queueing bool
	queue    []queuedWrite // the poller's own while it is not queueing
	bytes    []byte
}

// A queuedWrite holds its connection's writing lock.
type queuedWrite struct {
	conn *Conn
	end  int // of its part of poller.bytes
}

var (
	pollers = sync.OnceValues(func() (all []*poller, err error) {
		for range runtime.GOMAXPROCS(0) {
			p, err := startPoller()
			if err != nil {
				return nil, fmt.Errorf("starting a poller: %w", err)
			}
			all = append(all, p)
		}
		return all, nil
	})
	watched atomic.Uint64
)

func startPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil { // so that NewFile has the runtime watch it
		return nil, err
	}
	raw, err := os.NewFile(uintptr(fd), "epoll").SyscallConn()
	if err != nil {
		return nil, err
	}
	p := &poller{fd: fd, conns: make(map[int32]*Conn)}
	go func() {
		panic(raw.Read(func(uintptr) (done bool) { // it returns only if the file is closed
			for full := true; full; {
				full = p.poll() == maxEvents
			}
			return false
		}))
	}()
	return p, nil
}

func watch(c *Conn) error {
	all, err := pollers()
	if err != nil {
		return err
	}
	p := all[watched.Add(1)%uint64(len(all))]
	p.mu.Lock()
	defer p.mu.Unlock()
	event := unix.EpollEvent{Fd: int32(c.fd), Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET}
	if err := unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, c.fd, &event); err != nil {
		return os.NewSyscallError("epoll_ctl", err)
	}
	c.poller, p.conns[event.Fd] = p, c
	return nil
}

func (p *poller) forget(c *Conn) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, int32(c.fd))
	return unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, c.fd, nil)
}

// poll handles the events that are pending, and returns how many there were.
func (p *poller) poll() int {
	// The lock is held from the start, lest a descriptor be closed and reused
	// between its event and the look-up.
	p.mu.Lock()
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd), uintptr(unsafe.Pointer(&p.events)), maxEvents, 0, 0, 0)
	if errno == syscall.EINTR {
		p.mu.Unlock()
		return maxEvents // so as to be called again
	}
	if errno != 0 {
		panic(os.NewSyscallError("epoll_pwait", errno))
	}
	for _, event := range p.events[:n] {
		c := p.conns[event.Fd]
		if event.Events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0 {
			c.hungUp.Store(true)
		}
		if event.Events != unix.EPOLLOUT {
			c.readable.give()
		}
		if c.stalled.Load() {
			c.writable.give()
		}
	}
	p.queueing = n > 1
	p.mu.Unlock()

	if n > 1 {
		// The scheduler may come back here before the others have all run.
		for before := -1; p.stillGathering(&before, int(n)); {
			runtime.Gosched()
		}
		p.flush()
	}
	return int(n)
}

// stillGathering reports whether the queue has grown since it was before long,
// and is still short of a write for each event. If not, queueing ends.
func (p *poller) stillGathering(before *int, events int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queueing = *before < len(p.queue) && len(p.queue) < events
	*before = len(p.queue)
	return p.queueing
}

// enqueue takes over a write, and c.writing, if now is the time for that.
func (p *poller) enqueue(c *Conn, b []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.queueing || len(b) > maxQueuedWrite || len(p.bytes) > maxQueuedBytes {
		return false
	}
	p.bytes = append(p.bytes, b...)
	p.queue = append(p.queue, queuedWrite{conn: c, end: len(p.bytes)})
	return true
}

func (p *poller) flush() {
	start := 0
	for _, w := range p.queue {
		w.conn.sendQueued(p.bytes[start:w.end])
		start = w.end
	}
	clear(p.queue)
	p.queue, p.bytes = p.queue[:0], p.bytes[:0]
}
