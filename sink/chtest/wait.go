package chtest

import (
	"testing"
	"time"
)

// Eventually fails the test unless a condition comes to hold within 30 seconds.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	Within(tb, 30*time.Second, what, holds)
}

// Within is Eventually with a limit. It looks less often the longer it may wait.
func Within(tb testing.TB, limit time.Duration, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(limit / 1000) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
