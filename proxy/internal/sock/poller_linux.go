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
)

// A poller watches a share of the connections with an epoll instance, which the
// runtime's own poller watches in turn.
//
// When several connections become ready at once it receives for them all, lets
// them run, queues their writes, and then sends those together. That takes few
// system calls, and a peer is woken once for many messages. If another processor
// is idle the poller resumes at once, and little is queued.
type poller struct {
	fd       int
	ring     *ring // nil without io_uring
	events   [maxEvents]unix.EpollEvent
	ready    []*Conn
	receives []transfer // each holds its connection's reading lock

	mu       sync.Mutex
	conns    map[int32]*Conn
	queueing bool
	// The next two are the poller's own while it is not queueing.
	sends []transfer // each holds its connection's writing lock
	bytes []byte     // which they send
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
	p.ring, _ = newRing() // It is only faster.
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
	p.ready = p.ready[:0]
	for _, event := range p.events[:n] {
		c := p.conns[event.Fd]
		if event.Events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0 {
			c.hungUp.Store(true)
		}
		if event.Events != unix.EPOLLOUT {
			p.ready = append(p.ready, c)
		}
		if c.stalled.Load() {
			c.writable.give()
		}
	}
	p.queueing = n > 1
	p.mu.Unlock()

	p.receive()
	if n > 1 {
		// The scheduler may come back here before the others have all run.
		for before := -1; p.stillGathering(&before, int(n)); {
			runtime.Gosched()
		}
		p.flush()
	}
	return int(n)
}

// receive fills the buffers that the ready connections offer, and wakes their readers.
func (p *poller) receive() {
	for _, c := range p.ready {
		c.reading.Lock()
		if c.pending = true; c.offered != nil && !c.closed.Load() {
			p.receives = append(p.receives, transfer{conn: c, bytes: c.offered})
		} else {
			c.reading.Unlock()
		}
	}
	p.ring.carry(receiving, p.receives)
	for i := range p.receives {
		t := &p.receives[i]
		c := t.conn
		c.noteLocked(t)
		c.offered, c.received = nil, t.n
		c.reading.Unlock()
		c.readable.give()
	}
	clear(p.receives)
	p.receives = p.receives[:0]
}

// stillGathering reports whether the queue has grown since it was before long,
// and is still short of a write for each event. If not, queueing ends.
func (p *poller) stillGathering(before *int, events int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queueing = *before < len(p.sends) && len(p.sends) < events
	*before = len(p.sends)
	return p.queueing
}

// enqueue takes over a write, and c.writing, if now is the time for that.
func (p *poller) enqueue(c *Conn, b []byte) bool {
	if len(b) == 0 || len(b) > maxQueuedWrite {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.queueing || len(p.sends) == ringSize {
		return false
	}
	p.bytes = append(p.bytes, b...)
	p.sends = append(p.sends, transfer{conn: c, bytes: p.bytes[len(p.bytes)-len(b):]})
	return true
}

func (p *poller) flush() {
	p.ring.carry(sending, p.sends)
	for _, t := range p.sends {
		t.conn.finishQueued(t.bytes[t.n:])
	}
	clear(p.sends)
	p.sends, p.bytes = p.sends[:0], p.bytes[:0]
}
