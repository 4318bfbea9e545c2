package background_test

import (
	"io"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"trimset.dev/trimset/control/internal/background"
)

func TestWorkHasAProcessorOfItsOwnAtALowPriority(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	during, err := background.Run(func() (int, error) {
		if attr, err := unix.SchedGetAttr(0, 0); err != nil || attr.Nice < 10 {
			t.Errorf("it runs with %+v, %v", attr, err)
		}
		return runtime.GOMAXPROCS(0), io.EOF
	})
	if after := runtime.GOMAXPROCS(0); during != before+1 || after != before || err != io.EOF { //nolint:errorlint // It must be the very same.
		t.Errorf("the processors go from %d to %d to %d, and the error is %v", before, during, after, err)
	}
}
