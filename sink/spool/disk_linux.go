package spool

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func allocate(f *os.File, size int64) error {
	for {
		if err := unix.Fallocate(int(f.Fd()), 0, 0, size); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// flush needs no msync: on Linux a file's sync covers its mapped pages.
func flush(f *os.File, _ []byte) error { return f.Sync() }
