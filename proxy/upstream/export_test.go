package upstream

import (
	"testing"
	"time"
)

// SetConnLifetime holds for the connections that the test makes from now on.
func SetConnLifetime(t *testing.T, d time.Duration) {
	t.Helper()
	usual := connLifetime
	connLifetime = d
	t.Cleanup(func() { connLifetime = usual })
}
