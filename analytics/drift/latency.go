package drift

import (
	"context"
	"time"

	"trimset.dev/trimset/sink/db"
)

const (
	latencyRatio = 1.5
	latencyGapMS = 20
	// leastTimed calls have a p99 that is not simply the slowest.
	leastTimed = 200
)

type latencies struct {
	n        int
	p50, p99 float64
}

func checkLatency(ctx context.Context, d *db.DB, g *Group, r *Report) error {
	start := g.Now.Add(-day)
	now, err := g.latencies(ctx, d, start, g.Now)
	if err != nil {
		return err
	}
	before, err := g.latencies(ctx, d, start.Add(-week), start)
	if err != nil {
		return err
	}
	r.Stats = Figures{"n": now.n}
	r.Thresholds = Figures{"ratio": latencyRatio, "difference_ms": latencyGapMS, "min_n": leastTimed}
	if r.tooFew(now.n, leastTimed, "timed decisions in 24 hours") || r.tooFew(before.n, leastTimed, "timed decisions in the 7 days before") {
		return nil
	}
	slower := func(now, before float64) bool { return now >= latencyRatio*before && now >= before+latencyGapMS }
	r.Windows = &Windows{span(start.Add(-week), start, before.n), span(start, g.Now, now.n)}
	r.Stats["p50_ms"], r.Stats["reference_p50_ms"] = now.p50, before.p50
	r.Stats["p99_ms"], r.Stats["reference_p99_ms"] = now.p99, before.p99
	r.Triggered = slower(now.p50, before.p50) || slower(now.p99, before.p99)
	r.say("The model took %.0f ms at the median and %.0f ms at p99 in the last 24 hours, against %.0f and %.0f ms in the 7 days before.",
		now.p50, now.p99, before.p50, before.p99)
	return nil
}

// latencies reads the rollups whose five minutes begin after from, and by to.
func (g *Group) latencies(ctx context.Context, d *db.DB, from, to time.Time) (latencies, error) {
	var n uint64
	var quantiles []float32
	err := d.QueryRow(ctx, `
		SELECT sumArray(g.latency_counts), quantilesExactWeightedArray(0.5, 0.99)(g.latency_buckets, g.latency_counts)
		FROM rollup_slices FINAL ARRAY JOIN groups AS g
		WHERE project_id = $1 AND slice > toDateTime($4) AND slice <= toDateTime($5)
			AND (g.question_id = $2 OR g.family_id = $2) AND g.model_served = $3 AND NOT g.shadow`,
		g.Project, g.Question.ID(), g.Model, from.Unix(), to.Unix()).Scan(&n, &quantiles)
	if err != nil || n == 0 {
		return latencies{}, err
	}
	return latencies{int(n), float64(quantiles[0]), float64(quantiles[1])}, nil
}
