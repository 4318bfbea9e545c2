package proxy

import (
	"math"
	"strconv"
	"time"
)

// maxDeadline is far past any timeout, and keeps a deadline within a time.Duration.
const maxDeadline = 24 * time.Hour

// readDeadline starts the caller's own clock, if it asks for one. One that has no time left is late at once.
func (c *caller) readDeadline() {
	c.deadline = time.Time{}
	value := c.header(headerDeadline)
	if value == nil || c.expecting {
		return
	}
	if ms, err := strconv.ParseFloat(borrow(value), 64); err == nil && !math.IsNaN(ms) {
		left := min(max(ms, 0)*float64(time.Millisecond), float64(maxDeadline))
		c.deadline = time.Now().Add(time.Duration(left))
	} else {
		c.proxy.meter.malformed.add(malformedDeadline)
	}
}

// late reports whether the caller's own deadline has come.
func (r *request) late() bool { return !r.deadline.IsZero() && !time.Now().Before(r.deadline) }

// setDeadline gives the model the project's timeout from start, or less if the caller has less.
func (c *call) setDeadline(start time.Time) {
	c.out.Deadline = start.Add(c.project.Timeout)
	c.out.Hurried = !c.from.deadline.IsZero() && !c.from.deadline.After(c.out.Deadline)
	if c.out.Hurried {
		c.out.Deadline = c.from.deadline
	}
}
