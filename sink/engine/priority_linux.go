package engine

import (
	"time"

	"golang.org/x/sys/unix"
)

// yieldToCalls has the threads that this one starts give way at once to a thread
// that wakes, and never push one aside. A kernel before 6.12 ignores the slice.
func yieldToCalls() {
	// Where this is refused, the niceness still holds.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: niceness, Runtime: uint64(100 * time.Millisecond)}, 0)
}
