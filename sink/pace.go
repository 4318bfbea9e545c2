package sink

import (
	"runtime"
	"time"
)

// timeSlice is how long delivery keeps a lone processor from the calls.
const timeSlice = 50 * time.Microsecond

// A pacer breaks up the work on a batch. Go's scheduler looks at the network
// only when no goroutine can run, so with one processor every call would wait
// for the whole of it. The zero pacer never rests.
type pacer struct {
	since time.Time
}

// newPacer does not hold back a delivery that is behind.
func newPacer(behind bool) pacer {
	if behind || runtime.GOMAXPROCS(0) > 1 {
		return pacer{}
	}
	return pacer{time.Now()}
}

// step sleeps if the time slice is over. To yield would not do, since that leaves the goroutine runnable.
func (p *pacer) step() {
	if !p.since.IsZero() && time.Since(p.since) > timeSlice {
		time.Sleep(timeSlice)
		p.since = time.Now()
	}
}
