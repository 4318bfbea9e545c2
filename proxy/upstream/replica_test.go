package upstream_test

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestReplicas(t *testing.T) {
	for name, c := range map[string]struct {
		first http.HandlerFunc // nil for a replica that is down
		want  string
	}{
		"down": {nil, "[200 x 200 x]"}, "429": {status(429), "[200 x 200 x]"}, "503": {status(503), "[200 x 200 x]"}, "529": {status(529), "[200 x 200 x]"},
		"500 is the caller's": {status(500), "[200 x 500 ]"}, "it may have acted": {hangUp, "[200 x failed]"},
	} {
		first, second := started(t, c.first), started(t, echo)
		if c.first == nil {
			first.Close()
		}
		client := clientOf(t, "A_URL="+first.URL+","+second.URL)
		expect(t, name, []string{post(client, "x"), post(client, "x")}, c.want)
	}
}

func TestARefusalOutlastsTheNextReplica(t *testing.T) {
	busy := started(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		http.Error(w, "slow down", http.StatusTooManyRequests)
	})
	down := started(t, nil)
	down.Close()
	for _, urls := range []string{busy.URL + "," + down.URL, down.URL + "," + busy.URL} {
		c := clientOf(t, "A_URL="+urls)
		for range 3 {
			call := newCall("x", time.Minute)
			expect(t, "reply", outcome(c, call), "429 slow down\n")
			expect(t, "Retry-After", string(call.Reply.Peek("Retry-After")), "7")
		}
	}
}

func TestAFailingReplicaIsSetAsideUntilItIsWell(t *testing.T) {
	freeze := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	for name, c := range map[string]struct {
		fault    http.HandlerFunc
		failures int
	}{"closes": {hangUp, 3}, "freezes": {freeze, 1}, "answers 500": {status(500), 3}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var well atomic.Bool
			var served atomic.Int32
			probed := make(chan struct{})
			once := sync.OnceFunc(func() { close(probed) })
			sick := started(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case !well.Load() && r.Method == http.MethodGet:
					once()
					w.WriteHeader(http.StatusBadGateway)
				case !well.Load():
					c.fault(w, r)
				case r.Method == http.MethodPost:
					served.Add(1)
					echo(w, r)
				}
			})
			client := clientOf(t, "A_URL="+sick.URL+","+started(t, echo).URL)
			failures := func() (n int) {
				for range 20 {
					if outcome(client, newCall("x", 2*time.Second)) != "200 x" {
						n++
					}
				}
				return n
			}
			expect(t, "calls that failed", failures(), c.failures)
			<-probed
			expect(t, "after a failed probe", failures(), 0)
			well.Store(true)
			for deadline := time.Now().Add(time.Minute); served.Load() == 0; time.Sleep(50 * time.Millisecond) {
				if failures() > 0 || time.Now().After(deadline) {
					t.Fatal("the replica did not come back")
				}
			}
		})
	}
}

func TestTheLeastBusyReplicaIsChosen(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	handler := func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			close(arrived)
			<-release
		}
		echo(w, r)
	}
	a, b := started(t, handler), started(t, handler)
	c := clientOf(t, "A_URL="+a.URL+","+b.URL)
	var slow sync.WaitGroup
	slow.Go(func() { post(c, "") })
	<-arrived
	for range 10 {
		post(c, "x")
	}
	close(release)
	slow.Wait()
	expect(t, "calls to the busy one", min(a.calls.Load(), b.calls.Load()), 1)
}

func TestWhenAllAreSetAsideTheFirstToServeIsBack(t *testing.T) {
	for _, code := range []int{500, 503} {
		var well atomic.Bool
		recovering := started(t, func(w http.ResponseWriter, r *http.Request) {
			if !well.Load() || r.Method == http.MethodGet { // so no probe brings it back
				w.WriteHeader(code)
			}
		})
		c := clientOf(t, "A_URL="+started(t, status(code)).URL+","+recovering.URL)
		for range 8 {
			post(c, "x")
		}
		well.Store(true)
		post(c, "x")
		for range 6 {
			if got := post(c, "x"); got != "200 " {
				t.Errorf("after %d from both, got %s", code, got)
			}
		}
	}
}
