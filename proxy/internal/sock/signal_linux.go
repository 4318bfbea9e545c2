//go:build amd64 || arm64

package sock

import (
	"math"
	"sync/atomic"
	"time"
)

// A signal wakes the one goroutine that waits for a socket. It is remembered if
// nobody is waiting, and may be given without cause.
type signal struct {
	given atomic.Bool
	wake  chan struct{} // also by the timer

	// Moving a timer for every wait is dear. This one is left at armed, which is
	// never after the deadline, and is moved on only once it has gone off.
	timer *time.Timer
	armed time.Time
	rang  atomic.Bool
}

func (s *signal) init() {
	s.wake = make(chan struct{}, 1)
	s.timer = time.AfterFunc(math.MaxInt64, func() {
		s.rang.Store(true)
		s.nudge()
	})
	s.timer.Stop()
}

func (s *signal) give() {
	s.given.Store(true)
	s.nudge()
}

func (s *signal) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// wait reports false if the deadline, which may be zero, has passed.
func (s *signal) wait(deadline time.Time) bool {
	for {
		if s.rang.Load() {
			s.rang.Store(false)
			s.armed = time.Time{}
		}
		if !deadline.IsZero() && (s.armed.IsZero() || deadline.Before(s.armed)) {
			left := time.Until(deadline)
			if left <= 0 {
				return false
			}
			s.armed = deadline
			s.timer.Reset(left)
		}
		if <-s.wake; s.given.Swap(false) {
			return true
		}
	}
}

func (s *signal) end() {
	s.timer.Stop()
	s.give()
}
