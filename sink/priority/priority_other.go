//go:build !linux

package priority

import "time"

// Lower does nothing where a thread has no priority of its own.
func Lower(int32, time.Duration) {}
