package spool

import (
	"os"

	"golang.org/x/sys/unix"
)

func flushFile(f *os.File, mem []byte) error {
	if mem != nil {
		if err := unix.Msync(mem, unix.MS_SYNC); err != nil {
			return err
		}
	}
	return f.Sync()
}

// populate has no system call here, so stores take their own faults.
func populate([]byte) {}
