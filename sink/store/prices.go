package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// A Price is in US dollars per million tokens.
type Price struct{ Input, CachedInput, Output float64 }

// Prices are a project's, by model. They are applied as the proxy applies them.
type Prices map[string]Price

// find returns SQL for the index of the first name that has a price, or 0: the
// model that served, the same without its revision, and then any others.
func (p Prices) find(served string, others ...string) string {
	var priced []string
	for _, model := range slices.Sorted(maps.Keys(p)) {
		priced = append(priced, db.Literal(model))
	}
	names := append([]string{served, "replaceRegexpOne(" + served + ", '@[^@]*$', '')"}, others...)
	return fmt.Sprintf("arrayFirst(i -> i > 0, arrayMap(name -> indexOf([%s], name), [%s]))", strings.Join(priced, ", "), strings.Join(names, ", "))
}

// cost returns SQL for the dollars that some tokens cost, at the price with an index from find.
func (p Prices) cost(index, input, cached, output string) string {
	var rates []string
	for _, model := range slices.Sorted(maps.Keys(p)) {
		rates = append(rates, fmt.Sprintf("(%.17e, %.17e, %.17e)", p[model].Input, p[model].CachedInput, p[model].Output))
	}
	return fmt.Sprintf("arrayMap(rate -> ((%[1]s - least(%[2]s, %[1]s)) * rate.1 + least(%[2]s, %[1]s) * rate.2 + %[3]s * rate.3) / 1e6, [[%[4]s][%[5]s]])[1]",
		input, cached, output, strings.Join(rates, ", "), index)
}

func (p Prices) unpriced(project uuid.UUID) string {
	return fmt.Sprintf("project_id = '%s' AND isNaN(cost_usd) AND (input_tokens >= 0 OR output_tokens >= 0) AND %s > 0",
		project, p.find("model_served", "model_requested"))
}

// Unpriced are a project's decisions that have tokens and a price, but no cost.
type Unpriced struct {
	N    uint64    `ch:"n"     json:"n"`
	From time.Time `ch:"first" json:"from"`
	To   time.Time `ch:"last"  json:"to"`
}

// FindUnpriced looks among the decisions since a time. prices must not be empty.
func (s *Store) FindUnpriced(ctx context.Context, project uuid.UUID, prices Prices, since time.Time) (u Unpriced, err error) {
	err = s.db.QueryRow(db.WithLongQuery(ctx), "SELECT count() AS n, min(ts) AS first, max(ts) AS last FROM decision_rows WHERE ts >= "+
		db.Instant(time.UnixMicro(micros(since)))+" AND "+prices.unpriced(project)).ScanStruct(&u)
	if err != nil {
		return u, fmt.Errorf("finding decisions with no cost: %w", err)
	}
	return u, nil
}

// PriceDecisions gives what FindUnpriced found its cost, and has the rollups count it afresh. It is safe to repeat.
func (s *Store) PriceDecisions(ctx context.Context, project uuid.UUID, prices Prices, u Unpriced) error {
	if u.N == 0 {
		return nil
	}
	during := "ts BETWEEN " + db.Instant(u.From) + " AND " + db.Instant(u.To)
	cost := prices.cost(prices.find("model_served", "model_requested"), "greatest(input_tokens, 0)", "greatest(cached_tokens, 0)", "greatest(output_tokens, 0)")
	if err := s.db.Rewrite(ctx, "decision_rows", "cost_usd = "+cost, during+" AND "+prices.unpriced(project)); err != nil {
		return err
	}
	return s.onEachShard(ctx, func(shard *db.DB) error {
		return shard.Exec(ctx, `
			INSERT INTO rollup_marks (project_id, slice, written)
			SELECT project_id, toStartOfFiveMinutes(ts) AS slice, rand64() FROM decision_rows
			WHERE project_id = ? AND `+during+` GROUP BY project_id, slice`, project)
	})
}

// PriceRollups gives a cost to the groups that have tokens and none. It reaches
// the slices whose decisions have expired, and so cannot be counted afresh.
func (s *Store) PriceRollups(ctx context.Context, project uuid.UUID, prices Prices) error {
	index := prices.find("g.model_served")
	unpriced := "g.cost_femto_usd IS NULL AND coalesce(g.input_tokens, g.output_tokens) IS NOT NULL AND " + index + " > 0"
	cost := prices.cost(index, "ifNull(g.input_tokens, 0)", "ifNull(g.cached_tokens, 0)", "ifNull(g.output_tokens, 0)")
	return s.db.Rewrite(ctx, "rollup_slices", `groups = arrayMap(g -> (
			g.question_id, g.family_id, g.model_served, g.shadow, g.verdict, g.verdict_reason, g.decisions, g.audited, g.escalated,
			g.input_tokens, g.cached_tokens, g.output_tokens,
			if(`+unpriced+`, toInt128(round(`+cost+` * 1e15)), g.cost_femto_usd),
			g.latency_buckets, g.latency_counts), groups)`,
		fmt.Sprintf("project_id = '%s' AND arrayExists(g -> %s, groups)", project, unpriced))
}
