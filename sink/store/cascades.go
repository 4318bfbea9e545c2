package store

import (
	"context"
	"fmt"
	"time"
)

// Stages sums up a cascade's decisions. A saving is against asking the second
// model alone, and is nil where costs, tokens or latencies are missing.
type Stages struct {
	Decisions uint64    `ch:"decisions"`
	ByFirst   uint64    `ch:"by_first"`
	BySecond  uint64    `ch:"by_second"`
	Since     time.Time `ch:"since"`
	SpentUSD  *float64  `ch:"spent"`
	SavedUSD  *float64  `ch:"saved"`
	SavedMS   *float64  `ch:"saved_ms"` // for each decision
}

// Stages reads the newest n answers of any model that a question's cascade has had since a time.
// It leaves out the cases that got the default action, since with no policy none could be sent on.
//
// The second model is sent fewer questions in a call than the first, so what it would have
// cost alone is the first model's tokens at the second's price.
func (s *Store) Stages(ctx context.Context, g Group, from time.Time, n int) (stages Stages, err error) {
	p := g.params(1)
	p["from"], p["n"] = micros(from), n
	err = s.db.QueryRow(ctx, `
		SELECT countIf(heard) AS decisions, countIf(heard AND stage = 1) AS by_first, countIf(heard AND stage = 2) AS by_second, min(ts) AS since,
			sum(usd) AS spent, sumIf(usd, stage = 2) / nullIf(sumIf(tokens, stage = 2), 0) * sumIf(tokens, stage = 1) - spent AS saved,
			avgIf(ms, stage = 2) - sumIf(ms, stage = 1 OR heard) / nullIf(decisions, 0) AS saved_ms
		FROM (
			SELECT * FROM (
				SELECT ts, stage, empty(shadow_of) AS heard, if(heard, decision_id, shadow_of) AS primary_id, verdict_reason,
					nullIf(input_tokens, -1) AS tokens, if(isNaN(cost_usd), NULL, cost_usd) AS usd, if(isNaN(latency_ms), NULL, latency_ms) AS ms
				FROM decision_rows WHERE `+ofQuestion+` AND stage != 0 AND ts >= fromUnixTimestamp64Micro(@from)
				ORDER BY ts DESC LIMIT @n)
			QUALIFY countIf(stage = 1 AND verdict_reason != '') OVER (PARTITION BY primary_id) = 0)`, p.args()...).ScanStruct(&stages)
	if err != nil {
		return stages, fmt.Errorf("summing up the cascade of %s: %w", g.Question.ID(), err)
	}
	return stages, nil
}
