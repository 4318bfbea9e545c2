package chtest

import (
	"os"
	"testing"
)

// Long skips a test that takes many seconds of processor time, except under `make test-long`.
func Long(tb testing.TB) {
	tb.Helper()
	if os.Getenv("TRIMSET_TEST_LONG") == "" {
		tb.Skip("make test-long runs this")
	}
}
