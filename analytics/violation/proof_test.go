package violation

import (
	"testing"
	"time"
)

var dawn = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// stream has an observation a minute, each of a case of its own.
type stream []observation

func (s stream) then(n int, o observation) stream {
	for range n {
		o.ts = dawn.Add(time.Duration(len(s)) * time.Minute)
		s = append(s, o)
	}
	return s
}

func (s stream) proof() *Proof {
	return observations{{Rule: "accept"}: s}.prove(Span{}, false, 0.02, proofLevel)
}

func TestARepeatedCaseNeitherProvesNorHidesAViolation(t *testing.T) {
	t.Parallel()
	right := stream{}.then(700, observation{labeled: true})
	if p := right.then(1000, observation{caseHash: 1, wrong: true, labeled: true}).proof(); p != nil {
		t.Errorf("one wrong case gave the proof that %s", p)
	}
	if right.then(300, observation{wrong: true, labeled: true}).then(2000, observation{caseHash: 1}).proof() == nil {
		t.Error("one busy case hid 300 errors in 3,000")
	}
}

func TestWhenAnIncidentBeganAndEnded(t *testing.T) {
	t.Parallel()
	right, wrong := observation{labeled: true}, observation{wrong: true, labeled: true}
	for name, c := range map[string]struct {
		after observation
		want  time.Duration
	}{
		"it goes on":             {wrong, 100*time.Minute - time.Second},
		"its labels are delayed": {observation{}, 100*time.Minute - time.Second},
		"it has passed":          {right, 149*time.Minute + time.Second},
	} {
		got := stream{}.then(100, right).then(50, wrong).then(100, c.after).proof().Span.Lasting()
		if want := dawn.Add(c.want); !got.Equal(want) {
			t.Errorf("%s: today's traffic begins at %v, want %v", name, got, want)
		}
	}
}
