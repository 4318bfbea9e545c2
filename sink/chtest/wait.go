package chtest

import (
	"testing"
	"time"
)

// Patience is how long a test waits for what must happen. It is there to end a
// test that hangs, and says nothing about speed: jobs run at a low priority, and
// on a busy machine take ten times as long as on an idle one.
const Patience = 5 * time.Minute

// Eventually fails the test unless a condition comes to hold.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	Within(tb, Patience, what, holds)
}

// Within is Eventually with a limit that the product promises. A look is often a
// query, so it looks less often as time passes.
func Within(tb testing.TB, limit time.Duration, what string, holds func() bool) {
	tb.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(50*time.Millisecond+time.Since(start)/2, 2*time.Second)) {
		if time.Since(start) > limit {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
