package violation_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"trimset.dev/trimset/analytics/internal/trial"
	"trimset.dev/trimset/analytics/violation"
)

const alpha, delta = 0.02, 0.05

// firstAlarm feeds up to n items at an error rate, and returns how many it took to trigger, or 0.
func firstAlarm(m *violation.Monitor, random *rand.Rand, rate float64, n int) int {
	for i := range n {
		if m.Feed(random.Float64() < rate, alpha) >= 1/delta {
			return i + 1
		}
	}
	return 0
}

func TestGuaranteeMonitorSeldomCriesWolf(t *testing.T) {
	t.Parallel()
	random, runs, alarms := rand.New(rand.NewPCG(1, 1)), trial.Runs(400), 0
	for range runs {
		if firstAlarm(new(violation.Monitor), random, alpha, 50_000) > 0 {
			alarms++
		}
	}
	share := float64(alarms) / float64(runs)
	t.Logf("at exactly alpha, %d of %d runs of 50,000 items gave an alarm", alarms, runs)
	if math.Abs(share-0.023) > 0.02 {
		t.Errorf("%.1f%% gave a false alarm, want 2.3%%", 100*share)
	}
}

func TestGuaranteeMonitorSeesALateRise(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2, 2))
	var delays []int
	for range trial.Runs(400) {
		var m violation.Monitor
		if firstAlarm(&m, random, alpha/2, 20_000) == 0 {
			delays = append(delays, firstAlarm(&m, random, 3*alpha, 10_000))
		}
	}
	slices.Sort(delays)
	median := delays[len(delays)/2]
	t.Logf("after 20,000 items at half of alpha, a rise to three times alpha was seen in a median of %d items", median)
	if delays[0] == 0 || median < 330 || median > 420 {
		t.Errorf("the delays run from %d with a median of %d, want all seen, in about 371", delays[0], median)
	}
}

func TestAMonitorBetsOnlyOnRatesBelowOne(t *testing.T) {
	var m violation.Monitor
	for range 100 {
		if evidence := m.Feed(true, 0.7); evidence != 0 {
			t.Fatalf("the evidence is %v, with no rise left to bet on", evidence)
		}
	}
}
