package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Extend takes f from one size to a greater, with all its new blocks allocated.
func Extend(f *os.File, from, to int64) error {
	store := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: to - from}
	if err := unix.FcntlFstore(f.Fd(), unix.F_PREALLOCATE, &store); err != nil {
		return err
	}
	return f.Truncate(to)
}
