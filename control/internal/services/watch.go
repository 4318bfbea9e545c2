package services

import "time"

// watchInterval is how often a query that has no result yet is checked for whether it is still wanted.
const watchInterval = 250 * time.Millisecond

// Watch waits for a user's query. Meanwhile it calls check now and then, on the caller's goroutine.
func Watch[T any](query func() (T, error), check func()) (result T, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = query()
	}()
	for tick := time.Tick(watchInterval); ; {
		select {
		case <-tick:
			check()
		case <-done:
			return result, err
		}
	}
}
