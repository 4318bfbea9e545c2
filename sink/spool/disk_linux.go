package spool

import (
	"os"

	"golang.org/x/sys/unix"
)

// flushFile syncs mem, which is a part of f's map, or all of f if mem is nil.
func flushFile(f *os.File, mem []byte) error {
	if mem == nil {
		return f.Sync()
	}
	return unix.Msync(mem, unix.MS_SYNC)
}

// populate takes the faults that stores to mem would. Where it fails, as before
// Linux 5.14, the stores take them.
func populate(mem []byte) { _ = unix.Madvise(mem, unix.MADV_POPULATE_WRITE) }
