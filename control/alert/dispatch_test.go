package alert

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"trimset.dev/trimset/sink/chtest"
)

func TestTwoGatewaysSendOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, chtest.DB(t))
	s.rule(latency, "ops")
	peer := *s.Service
	var raisers sync.WaitGroup
	for i := range 8 {
		raisers.Go(func() {
			e := Event{Topic: s.topic(latency), Summary: strconv.Itoa(i / 2)}
			e.Subject = e.Summary
			equal(t, "raising", []*Service{s.Service, &peer}[i%2].Raise(t.Context(), e), nil)
		})
	}
	raisers.Wait()
	stop, stopPeer := s.start(s.Run), s.start(peer.Run)
	chtest.Eventually(t, "nothing is owed", func() bool {
		var owed agenda
		s.must(owed.refresh(t.Context(), s.DB))
		return len(owed.byChannel) == 0
	})
	stop()
	stopPeer()
	equal(t, "heard", fmt.Sprint(slices.Sorted(slices.Values(s.ops.heard()))), "[opened 0 opened 1 opened 2 opened 3]")
	equal(t, "statuses", s.statuses(), "open open open open")
}

func TestAChannelThatWasDownCatchesUpWhileAnotherHangs(t *testing.T) {
	t.Parallel()
	s := newScene(t, chtest.DB(t))
	s.rule(latency, "spare", "ops")
	s.ops.down.Store(true)
	s.spare.hung.Store(true)
	s.start(s.Run)
	s.raise(latency, "a")
	chtest.Eventually(t, "both are tried", func() bool { return len(s.ops.tried()) >= 2 && len(s.spare.tried()) > 0 })
	s.end(latency)
	s.ops.down.Store(false)
	chtest.Eventually(t, "ops has heard all", func() bool { return len(s.ops.heard()) == 2 })
	equal(t, "heard", fmt.Sprint(s.ops.heard()), "[opened a resolved a]")
	equal(t, "ids over all tries", len(slices.Compact(s.ops.tried())), 2)
}

func TestAWebhookCanAskForAPauseOrAnEnd(t *testing.T) {
	t.Parallel()
	s := newScene(t, chtest.DB(t))
	s.rule(latency, "ops")
	s.ops.refusal.Store(http.StatusTooManyRequests)
	s.raise(latency, "a")
	s.expect("while it is busy")
	s.ops.refusal.Store(0)
	s.pass(8 * time.Minute)
	s.expect("during the pause")
	s.pass(2 * time.Minute)
	s.expect("after the pause", "opened a")

	s.ops.refusal.Store(http.StatusGone)
	s.end(latency)
	s.expect("when it is gone")
	s.ops.refusal.Store(0)
	s.pass(2 * time.Hour)
	s.raise(latency, "b")
	s.expect("after that")
	equal(t, "tries", len(s.ops.tried()), 3)
	var owed agenda
	s.must(owed.refresh(t.Context(), s.DB))
	equal(t, "channels that are owed a notice", len(owed.byChannel), 0)
}
