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

// Within is Eventually with a limit. A look is often a query, so it looks less often as time passes.
func Within(tb testing.TB, limit time.Duration, what string, holds func() bool) {
	tb.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(limit/1000+time.Since(start)/4, limit/100)) {
		if time.Since(start) > limit {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
