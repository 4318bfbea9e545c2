// Package background keeps long computations out of the way of calls.
//
// Go's scheduler has no priorities, and lets a goroutine keep a processor for
// 10 ms. So each computation gets a thread and a processor of its own, and the
// kernel, which does have priorities, decides when it runs.
package background

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
)

var processors sync.Mutex

func addProcessors(n int) {
	processors.Lock()
	defer processors.Unlock()
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + n)
}

// Run waits for f, and panics if f does.
func Run[T any](f func() (T, error)) (result T, err error) {
	addProcessors(1)
	defer addProcessors(-1)
	panicked := make(chan string, 1)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends here with its priority
		defer close(panicked)
		defer func() {
			if cause := recover(); cause != nil {
				panicked <- fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
		}()
		giveWay()
		result, err = f()
	}()
	if report, ok := <-panicked; ok {
		panic(report)
	}
	return result, err
}
