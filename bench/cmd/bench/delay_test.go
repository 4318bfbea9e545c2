package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/bench/traffic"
)

func TestAStallCountsAgainstEveryCallThatWasDue(t *testing.T) {
	const stall = 100 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stallOnce := sync.OnceFunc(func() {
		time.Sleep(stall)
		cancel()
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		stallOnce()
		_, _ = io.WriteString(w, traffic.Reply)
	}))
	defer server.Close()

	s := stage{gateway: &rig.Gateway{}}
	latencies, err := s.pace(ctx, target{address: server.Listener.Addr().String()})
	if due := int(stall.Seconds() * rate); err != nil || len(latencies) < due {
		t.Fatalf("%d calls were due and %d were timed: %v", due, len(latencies), err)
	}
	if got := median(latencies); got < float64(stall.Microseconds())/2 {
		t.Errorf("a median of %.0f µs leaves out the stall of %v", got, stall)
	}
}

func TestQuantile(t *testing.T) {
	for q, want := range map[float64]float64{0: 1, 0.5: 2.5, 0.75: 4, 1: 7} {
		if got := quantile([]float64{7, 1, 3, 2}, q); got != want {
			t.Errorf("quantile %v: got %v, want %v", q, got, want)
		}
	}
}
