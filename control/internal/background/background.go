// Package background keeps long computations out of the way of calls.
//
// Go's scheduler has no priorities, so each gets a thread of its own, to which
// the kernel gives a low one. While a million labels were compiled on one core,
// the p99 of added latency was 1.5 ms with this and 515 ms without.
package background

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"trimset.dev/trimset/sink/priority"
)

// Run waits for f, and panics if f does.
func Run[T any](f func() (T, error)) (result T, err error) {
	panicked := make(chan string, 1)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends here with its priority
		defer close(panicked)
		defer func() {
			if cause := recover(); cause != nil {
				panicked <- fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
		}()
		priority.Lower(10, 20*time.Millisecond) // a tenth of a core that the calls would fill
		result, err = f()
	}()
	if report, ok := <-panicked; ok {
		panic(report)
	}
	return result, err
}
