//go:build amd64 || arm64

package sock

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A transfer is one send or receive, which never waits.
type transfer struct {
	conn  *Conn
	bytes []byte // not empty
	n     int
	errno syscall.Errno
}

// A direction is an operation of io_uring, and the system call that does the same.
type direction struct {
	opcode uint8
	trap   uintptr
}

var sending, receiving = direction{26, syscall.SYS_SENDTO}, direction{27, syscall.SYS_RECVFROM}

const transferFlags = syscall.MSG_DONTWAIT | syscall.MSG_NOSIGNAL

// carry makes a transfer without telling the scheduler. Told, that would hand the
// processor to another thread whenever a send to a local peer runs long.
func (d direction) carry(fd int, b []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(d.trap, uintptr(fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), transferFlags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// A ring makes many transfers in one system call, with io_uring. None of them
// outlasts that call, so the kernel keeps no buffer and starts no thread.
type ring struct {
	fd                   uintptr
	submitted, taken     *atomic.Uint32
	completed, collected *atomic.Uint32
	submissions          *[ringSize]submission
	completions          *[2 * ringSize]completion
}

const ringSize = 256

// These are as in linux/io_uring.h.
const (
	setupSubmitAll    = 1 << 7 // since Linux 5.18
	enterGetEvents    = 1 << 0
	submissionsOffset = 0x10000000
)

type (
	ringParams struct {
		_, _, flags uint32
		_           [7]uint32
		sq          struct{ head, tail, _, _, _, _, array, _, _, _ uint32 }
		cq          struct{ head, tail, _, _, _, entries, _, _, _, _ uint32 }
	}
	submission struct {
		opcode        uint8
		fd            int32
		_, address    uint64
		length, flags uint32
		index         uint64
		_             [3]uint64
	}
	completion struct {
		index  uint64
		result int32
		_      uint32
	}
)

// newRing fails where io_uring is old or forbidden, as it is in most containers.
func newRing() (*ring, error) {
	params := ringParams{flags: setupSubmitAll}
	fd, _, errno := syscall.Syscall(unix.SYS_IO_URING_SETUP, ringSize, uintptr(unsafe.Pointer(&params)), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("io_uring_setup", errno)
	}
	share := func(offset int64, size uintptr) ([]byte, error) {
		return unix.Mmap(int(fd), offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	r := &ring{fd: fd}
	queues, errQueues := share(0, uintptr(params.sq.array)+4*ringSize) // which come last
	entries, errEntries := share(submissionsOffset, unsafe.Sizeof(*r.submissions))
	if err := errors.Join(errQueues, errEntries); err != nil {
		return nil, errors.Join(err, unix.Close(int(fd)))
	}
	counter := func(offset uint32) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&queues[offset])) }
	r.taken, r.submitted = counter(params.sq.head), counter(params.sq.tail)
	r.collected, r.completed = counter(params.cq.head), counter(params.cq.tail)
	r.submissions = (*[ringSize]submission)(unsafe.Pointer(&entries[0]))
	r.completions = (*[2 * ringSize]completion)(unsafe.Pointer(&queues[params.cq.entries]))
	for i := range uint32(ringSize) {
		counter(params.sq.array + 4*i).Store(i)
	}
	return r, nil
}

// carry makes up to ringSize transfers. A nil ring makes them one by one.
func (r *ring) carry(d direction, transfers []transfer) {
	if r == nil || len(transfers) < 2 {
		for i := range transfers {
			t := &transfers[i]
			t.n, t.errno = d.carry(t.conn.fd, t.bytes)
		}
		return
	}
	end := r.submitted.Load()
	for i, t := range transfers {
		r.submissions[end%ringSize] = submission{
			opcode: d.opcode, fd: int32(t.conn.fd), flags: transferFlags, index: uint64(i),
			address: uint64(uintptr(unsafe.Pointer(&t.bytes[0]))), length: uint32(len(t.bytes)),
		}
		end++
	}
	r.submitted.Store(end)
	for r.completed.Load() != end {
		_, _, errno := syscall.RawSyscall6(unix.SYS_IO_URING_ENTER, r.fd, uintptr(end-r.taken.Load()), uintptr(len(transfers)), enterGetEvents, 0, 0)
		if errno != 0 && errno != syscall.EINTR && errno != syscall.EAGAIN && errno != syscall.ENOMEM {
			panic(os.NewSyscallError("io_uring_enter", errno))
		}
	}
	for i := r.collected.Load(); i != end; i++ {
		c := r.completions[i%uint32(len(r.completions))]
		t := &transfers[c.index]
		t.n, t.errno = int(max(c.result, 0)), syscall.Errno(max(-c.result, 0))
	}
	r.collected.Store(end)
}
