package proxy

import (
	"math"
	"testing"
	"time"
)

func TestHistogramQuantiles(t *testing.T) {
	h := newHistogram()
	h.observe(time.Hour) // before the window, and past the last bucket
	earlier := stateOf(h).GetHistogram()
	for i := 1; i <= 1000; i++ {
		h.observe(time.Duration(i) * time.Microsecond)
	}
	now := stateOf(h).GetHistogram()
	for q, want := range map[float64]float64{0.001: 1e-6, 0.5: 500e-6, 0.99: 990e-6} {
		if got := quantile(earlier, now, q); math.Abs(got-want) > 0.032*want {
			t.Errorf("quantile %v = %v, want about %v", q, got, want)
		}
	}
	if got := quantile(now, now, 0.5); got != 0 {
		t.Errorf("the median of nothing = %v", got)
	}
}

func TestPublishedBucketsAreExact(t *testing.T) {
	h := newHistogram()
	for i := 1; i <= 1001; i++ {
		h.observe(time.Duration(i) * time.Microsecond)
	}
	got := publishedBuckets(stateOf(h).GetHistogram())
	for _, bound := range publishedBounds {
		if want := min(1001, uint64(math.Round(bound*1e6))); got[bound] != want {
			t.Errorf("%d are at most %v s, want %d", got[bound], bound, want)
		}
	}
}
