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
	today := stretch{from: g.Now.Add(-day), to: g.Now}
	var decided, escalated uint64
	err := d.QueryRow(ctx, `
		SELECT count(), countIf(if(verdict != '', verdict, action_taken) = 'ESCALATE') FROM decision_rows
		WHERE `+ofGroup+` AND `+today.times()+` AND (policy_fingerprint = $4 OR policy_fingerprint = '' AND policy_version = $5)
			AND NOT audit AND verdict_reason = '' AND action_source IN ('policy', '') AND (verdict != '' OR action_taken != '')`,
		g.Project, g.Question.ID(), g.Model, g.Active.Policy.Fingerprint, g.Active.Policy.Version).Scan(&decided, &escalated)
	if err != nil {
		return err
	}
	n, tune := int(decided), g.Active.Policy.Metrics.Tune
	r.Stats = Figures{"n": n, "expected": tune.Escalated}
	r.Thresholds = Figures{"difference": escalationGap, "p_value": escalationP, "min_n": leastEscalable}
	if r.tooFew(n, leastEscalable, "decisions by this policy in 24 hours") {
		return nil
	}
	share, p := float64(escalated)/float64(n), stats.BinomialTest(int(escalated), n, tune.Escalated)
	r.Windows = &Windows{span(g.Active.Tuned.From, g.Active.Tuned.To, tune.N), span(today.from, today.to, n)}
	r.Stats["escalated"], r.Stats["p_value"] = share, p
	r.Triggered = math.Abs(share-tune.Escalated) >= escalationGap && p < escalationP
	r.say("The policy escalated %.1f%% of %d decisions in the last 24 hours, and was expected to escalate %.1f%%.", 100*share, n, 100*tune.Escalated)
	return nil
}
