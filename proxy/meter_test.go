package proxy

import (
	"math"
	"testing"
	"time"
)

func TestHistogramQuantiles(t *testing.T) {
	var h histogram
	h.observe(time.Hour) // before the window, and past the last bucket
	earlier := h.read()
	for i := 1; i <= 1000; i++ {
		h.observe(time.Duration(i) * time.Microsecond)
	}
	now := h.read()
	for q, want := range map[float64]time.Duration{0.001: time.Microsecond, 0.5: 500 * time.Microsecond, 0.99: 990 * time.Microsecond} {
		if got := now.quantileSince(&earlier, q); math.Abs(float64(got-want)) > 0.032*float64(want) {
			t.Errorf("quantile %v = %v, want about %v", q, got, want)
		}
	}
	if got := now.quantileSince(&now, 0.5); got != 0 {
		t.Errorf("the median of nothing = %v", got)
	}
}
