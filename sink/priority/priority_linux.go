// Package priority keeps a thread out of the way of calls.
package priority

import (
	"time"

	"golang.org/x/sys/unix"
)

// Lower has this thread, and those that it starts, give way at once to a thread
// that wakes, and never preempt one. A kernel before 6.12 ignores the slice.
func Lower(nice int32, slice time.Duration) {
	// Where this is refused, the thread still gets no more than its share.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: nice, Runtime: uint64(slice)}, 0)
}
