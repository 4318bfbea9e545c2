package background

import (
	"time"

	"golang.org/x/sys/unix"
)

// giveWay leaves this thread a tenth of a core that the calls would fill.
func giveWay() {
	// Where this is refused, the thread still gets no more than its share.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: 10, Runtime: uint64(20 * time.Millisecond)}, 0)
}
