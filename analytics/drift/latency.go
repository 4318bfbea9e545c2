package drift

import (
	"context"

	"trimset.dev/trimset/sink/store"
)

const (
	latencyRatio = 1.5
	latencyGapMS = 20
	// leastTimed calls have a p99 that is not simply the slowest.
	leastTimed = 200
)

func checkLatency(ctx context.Context, st *store.Store, g *Group, r *Report) error {
	start := g.Now.Add(-day)
	now, err := st.Latencies(ctx, g.Group, start, g.Now)
	if err != nil {
		return err
	}
	before, err := st.Latencies(ctx, g.Group, start.Add(-week), start)
	if err != nil {
		return err
	}
	r.Stats = Figures{"n": now.N}
	r.Thresholds = Figures{"ratio": latencyRatio, "difference_ms": latencyGapMS, "min_n": leastTimed}
	if r.tooFew(now.N, leastTimed, "timed decisions in 24 hours") || r.tooFew(before.N, leastTimed, "timed decisions in the 7 days before") {
		return nil
	}
	slower := func(now, before float64) bool { return now >= latencyRatio*before && now >= before+latencyGapMS }
	r.Windows = &Windows{window(start.Add(-week), start, before.N), window(start, g.Now, now.N)}
	r.Stats["p50_ms"], r.Stats["reference_p50_ms"] = now.P50, before.P50
	r.Stats["p99_ms"], r.Stats["reference_p99_ms"] = now.P99, before.P99
	r.Triggered = slower(now.P50, before.P50) || slower(now.P99, before.P99)
	r.say("The model took %.0f ms at the median and %.0f ms at p99 in the last 24 hours, against %.0f and %.0f ms in the 7 days before.",
		now.P50, now.P99, before.P50, before.P99)
	return nil
}
