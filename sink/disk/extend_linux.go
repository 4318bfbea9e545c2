package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Extend takes f from one size to a greater, with all its new blocks allocated.
func Extend(f *os.File, from, to int64) error {
	for {
		if err := unix.Fallocate(int(f.Fd()), 0, from, to-from); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
