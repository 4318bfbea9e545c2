//go:build amd64 || arm64

package sock

import (
	"syscall"
	"unsafe"
)

// These sockets never block, so the scheduler need not be told of the calls.
// Telling it makes it hand the processor to another thread whenever a write to
// a local peer runs long. recvfrom and sendto also skip the kernel's file layer.

func receive(fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(syscall.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), 0, 0, 0)
	return int(n), errno
}

func send(fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(syscall.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), syscall.MSG_NOSIGNAL, 0, 0)
	return int(n), errno
}
