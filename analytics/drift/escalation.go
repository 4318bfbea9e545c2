package drift

import (
	"cmp"
	"context"
	"math"
	"slices"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/sink/store"
)

const (
	escalationGap  = 0.05
	escalationP    = 0.01
	leastEscalable = 500
	// Past mostScanned decisions a day in one segment, a random share of them is counted.
	mostScanned = 1_000_000
)

func checkEscalation(ctx context.Context, st *store.Store, g *Group, r *Report) error {
	if g.Active == nil {
		return nil
	}
	policy, today := g.Active.Policy, g.span(g.Now.Add(-day), g.Now)
	today.Share = store.CopiedShare
	rows, err := st.Escalations(ctx, today, policy, g.Tag)
	if err == nil && !slices.ContainsFunc(rows, func(e store.Escalations) bool { return e.Decided > mostScanned*store.CopiedShare }) {
		today.Share = 1
		rows, err = st.Escalations(ctx, today, policy, g.Tag)
	}
	if err != nil {
		return err
	}
	// Each part is the whole, or a segment.
	expected, rest := []float64{policy.Metrics.Tune.Escalated}, 1
	subject := "The policy"
	if first := policy.Metrics.Tune.FirstStage; first != nil {
		subject, expected[0] = "The cascade's first stage", 1-*first
	}
	if policy.Segments != nil {
		rest += len(policy.Segments.Values)
		for _, segment := range policy.Metrics.Tune.Segments {
			expected = append(expected, 1-segment.Automated)
		}
	}
	decided, escalated := make([]int, rest+1), make([]int, rest+1)
	for _, row := range rows {
		for _, i := range []int{0, cmp.Or(int(row.Segment), rest)} {
			decided[i] += int(row.Decided)
			escalated[i] += int(row.Escalated)
		}
	}

	r.Stats = Figures{"n": decided[0], "expected": expected[0]}
	r.Thresholds = Figures{"difference": escalationGap, "p_value": escalationP, "min_n": leastEscalable}
	if r.tooFew(decided[0], leastEscalable, "decisions by this policy in 24 hours") {
		return nil
	}
	r.Windows = &Windows{window(g.Active.Grounds.Window.From, g.Active.Grounds.Window.To, policy.Metrics.Tune.N), window(today.From, today.To, decided[0])}
	for i, want := range expected {
		n, stat := decided[i], statOf(i)
		if n < leastEscalable {
			continue
		}
		share, p := float64(escalated[i])/float64(n), stats.BinomialTest(escalated[i], n, want)
		r.Stats[stat("n")], r.Stats[stat("expected")], r.Stats[stat("escalated")], r.Stats[stat("p_value")] = n, want, share, p
		if moved := math.Abs(share-want) >= escalationGap && p < escalationP; i == 0 || moved && !r.Triggered {
			r.Triggered = moved
			r.say("%s escalated %.1f%% of %d decisions%s in the last 24 hours, and was expected to escalate %.1f%%.", subject, 100*share, n, inPart(i), 100*want)
		}
	}
	return nil
}
