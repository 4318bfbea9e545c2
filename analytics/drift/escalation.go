package drift

import (
	"context"
	"math"

	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/sink/db"
)

const (
	escalationGap  = 0.05
	escalationP    = 0.01
	leastEscalable = 500
)

// checkEscalation reads rows, since the rollups do not tell one policy's verdicts from another's.
func checkEscalation(ctx context.Context, d *db.DB, g *Group, r *Report) error {
	if g.Active == nil {
		return nil
	}
	policy, today := g.Active.Policy, stretch{from: g.Now.Add(-day), to: g.Now}
	values := []string{""} // a segment's value stands after its index
	if policy.Segments != nil {
		for _, segment := range policy.Segments.Values {
			values = append(values, segment.Value)
		}
	}
	var rows []struct {
		Place     uint64 `ch:"place"` // 0 or 1 for the rest
		Decided   uint64 `ch:"decided"`
		Escalated uint64 `ch:"escalated"`
	}
	err := d.Select(ctx, &rows, `
		SELECT indexOf($7, if($6 = '', '', normalizeUTF8NFC(tag_values[indexOf(tag_keys, $6)]))) AS place,
			count() AS decided, countIf(if(verdict != '', verdict, action_taken) = 'ESCALATE') AS escalated
		FROM decision_rows
		WHERE `+ofGroup+` AND `+today.condition()+` AND (policy_fingerprint = $4 OR policy_fingerprint = '' AND policy_version = $5)
			AND NOT audit AND verdict_reason = '' AND action_source IN ('policy', '') AND (verdict != '' OR action_taken != '')
		GROUP BY place`,
		g.Project, g.Question.ID(), g.Model, policy.Fingerprint, policy.Version, g.Tag, values)
	if err != nil {
		return err
	}
	// Each part is the whole, or a segment.
	expected := []float64{policy.Metrics.Tune.Escalated}
	if policy.Segments != nil {
		for _, segment := range policy.Metrics.Tune.Segments {
			expected = append(expected, 1-segment.Automated)
		}
	}
	decided, escalated := make([]int, len(values)+1), make([]int, len(values)+1)
	for _, row := range rows {
		part := int(row.Place) - 1
		if part <= 0 {
			part = len(values)
		}
		for _, i := range []int{0, part} {
			decided[i] += int(row.Decided)
			escalated[i] += int(row.Escalated)
		}
	}

	r.Stats = Figures{"n": decided[0], "expected": expected[0]}
	r.Thresholds = Figures{"difference": escalationGap, "p_value": escalationP, "min_n": leastEscalable}
	if r.tooFew(decided[0], leastEscalable, "decisions by this policy in 24 hours") {
		return nil
	}
	r.Windows = &Windows{span(g.Active.Grounds.Window.From, g.Active.Grounds.Window.To, policy.Metrics.Tune.N), span(today.from, today.to, decided[0])}
	for i, want := range expected {
		n, stat := decided[i], statOf(i)
		if n < leastEscalable {
			continue
		}
		share, p := float64(escalated[i])/float64(n), stats.BinomialTest(escalated[i], n, want)
		r.Stats[stat("n")], r.Stats[stat("expected")], r.Stats[stat("escalated")], r.Stats[stat("p_value")] = n, want, share, p
		if moved := math.Abs(share-want) >= escalationGap && p < escalationP; i == 0 || moved && !r.Triggered {
			r.Triggered = moved
			r.say("The policy escalated %.1f%% of %d decisions%s in the last 24 hours, and was expected to escalate %.1f%%.", 100*share, n, inPart(i), 100*want)
		}
	}
	return nil
}
