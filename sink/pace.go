package sink

import (
	"runtime"
	"time"
)

// stint is how long delivery keeps a lone processor from the calls.
const stint = 50 * time.Microsecond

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

// step sleeps if the stint is over. To yield would not do, since that leaves the goroutine runnable.
func (p *pacer) step() {
	if !p.since.IsZero() && time.Since(p.since) > stint {
		time.Sleep(stint)
		p.since = time.Now()
	}
}
