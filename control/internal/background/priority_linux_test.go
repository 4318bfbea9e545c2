package background_test

import (
	"io"
	"testing"

	"golang.org/x/sys/unix"

	"trimset.dev/trimset/control/internal/background"
)

func TestWorkRunsAtALowPriority(t *testing.T) {
	got, err := background.Run(func() (int, error) {
		if attr, err := unix.SchedGetAttr(0, 0); err != nil || attr.Nice < 10 {
			t.Errorf("it runs with %+v, %v", attr, err)
		}
		return 7, io.EOF
	})
	if got != 7 || err != io.EOF { //nolint:errorlint // It must be the very same.
		t.Errorf("got %d and %v", got, err)
	}
}
