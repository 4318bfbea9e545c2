package review

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/page"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
)

const (
	// maxOverdue is how many of a project's newest decisions are searched even
	// though they are past every deadline.
	maxOverdue = 2_000_000
	// maxRanked is how many items, from the top, one search looks up the outcomes of.
	maxRanked = 250_000
	// In a busy project, firstRanked are tried before that many.
	firstRanked = 20_000
	// maxQueryBytes has room for the rules of a full catalog.
	maxQueryBytes = 1 << 20
	day           = 24 * time.Hour
)

// open stands for Queued and Claimed in a search.
const open State = "open"

// search returns the first n items in a state that follow a position. Either may be zero.
func (q *queue) search(ctx context.Context, state State, after *page.Position, n int) (found []standing, err error) {
	in, args, err := q.recent(ctx)
	if err != nil {
		return nil, err
	}
	if after != nil {
		in.items += " AND (rank, tiebreak) < (@rank, @tiebreak)"
		args = append(args, clickhouse.Named("rank", after.Time.UnixMicro()), clickhouse.Named("tiebreak", after.ID))
	}
	states := []State{state}
	switch state {
	case "":
		states = []State{Queued, Claimed, Labeled, Closed}
	case open:
		states = []State{Queued, Claimed}
	case Claimed:
		in.items += " AND decision_id IN held"
	case Queued, Labeled, Closed:
	}
	args = append(args, clickhouse.Named("states", states), clickhouse.Named("n", n))
	for _, in.ranked = range in.depths() {
		found = nil
		err = q.run(ctx, &found, standings(in)+" WHERE has(@states, state) ORDER BY rank DESC, tiebreak DESC LIMIT @n", args...)
		if err != nil || len(found) == n {
			break
		}
	}
	return found, err
}

// waiting counts the items that are open. Once it has found more than enough, it may stop.
func (q *queue) waiting(ctx context.Context, enough int) (int, error) {
	in, args, err := q.recent(ctx)
	if err != nil {
		return 0, err
	}
	var count []struct {
		N int64 `ch:"n"`
	}
	for _, in.ranked = range in.depths() {
		count = nil
		if err := q.run(ctx, &count, "SELECT toInt64(count()) AS n FROM ("+standings(in)+") WHERE state IN ('queued', 'claimed')", args...); err != nil {
			return 0, err
		}
		if int(count[0].N) > enough {
			break
		}
	}
	return int(count[0].N), nil
}

// depths returns how many items to rank, at each try.
func (in scope) depths() []int {
	if in.busy {
		return []int{firstRanked, maxRanked}
	}
	return []int{maxRanked}
}

// recent returns the scope of a search, with its arguments. The primary key
// bounds it to the decisions that are within a deadline, or among the newest
// maxOverdue, so its cost does not grow with the project's history.
func (q *queue) recent(ctx context.Context) (in scope, args []any, err error) {
	var deadline, longest int
	for _, r := range q.rules {
		deadline, longest = max(deadline, r.DeadlineDays), max(longest, r.auditDays, r.escalationDays)
	}
	ago := func(days int) int64 { return q.now.Add(-time.Duration(days) * day).UnixMicro() }
	since, busy, err := q.horizon(ctx, ago(deadline), ago(longest))
	if err != nil {
		return in, nil, fmt.Errorf("bounding the review queue: %w", err)
	}
	in = scope{
		table:     "decision_rows",
		decisions: "ts >= fromUnixTimestamp64Micro(@since)",
		// A report follows its decision, by clocks that may differ.
		reports:      "received_at >= fromUnixTimestamp64Micro(@since) - INTERVAL 1 HOUR",
		outcomesByID: "true", outcomesByRef: "true",
		items: "NOT lapsed", busy: busy,
	}
	if !q.takesEscalations() {
		listed, err := locate.AuditsAreListed(ctx, q.db, q.project)
		if err != nil {
			return in, nil, err
		}
		if listed {
			in.table = "decision_audits"
		}
	}
	if q.question != "" {
		in.decisions += " AND (question_id = @question OR family_id = @question)"
	}
	return in, []any{clickhouse.Named("since", since), clickhouse.Named("question", q.question)}, nil
}

// horizon returns the time of the oldest decision to search, and whether maxOverdue
// or more are within the deadline. All times are Unix microseconds.
func (q *queue) horizon(ctx context.Context, deadline, longest int64) (since int64, busy bool, err error) {
	const after = " FROM decision_rows WHERE project_id = ? AND ts >= fromUnixTimestamp64Micro(?)"
	var due uint64 // which the index counts
	if err := q.db.QueryRow(ctx, "SELECT count()"+after, q.project, deadline).Scan(&due); err != nil || due >= maxOverdue {
		return max(longest, deadline), true, err
	}
	var oldest time.Time
	err = q.db.QueryRow(ctx, "SELECT min(ts) FROM (SELECT ts"+after+" ORDER BY ts DESC LIMIT ?)", q.project, longest, maxOverdue).Scan(&oldest)
	return max(longest, min(deadline, oldest.UnixMicro())), false, err
}

// stand returns the standings of those among some decisions that are items.
// Every table is read through an index.
func (q *queue) stand(ctx context.Context, decisions map[uuid.UUID]*Item) ([]standing, error) {
	var seconds []uint32
	var refs []string
	for _, d := range decisions {
		if seconds = append(seconds, uint32(d.ts.Unix())); d.ExternalRef != nil {
			refs = append(refs, *d.ExternalRef)
		}
	}
	ctx = db.WithList(db.WithList(db.WithList(ctx, "wanted", slices.Collect(maps.Keys(decisions))), "seconds", seconds), "refs", refs)
	var found []standing
	err := q.run(ctx, &found, standings(scope{
		table:     "decision_rows",
		decisions: "toDateTime(ts) IN (SELECT toDateTime(value) FROM seconds) AND decision_id IN wanted",
		reports:   "decision_id IN wanted", outcomesByID: "decision_id IN wanted", outcomesByRef: "external_ref IN refs",
		items: "true", ranked: maxRanked,
	})+" ORDER BY rank DESC, tiebreak DESC")
	return found, err
}

// run gives a query that is built on standings all that it names.
func (q *queue) run(ctx context.Context, dest any, query string, args ...any) error {
	ids := slices.Sorted(maps.Keys(q.rules)) // the defaults come first
	auditDays, escalationDays := make([]int, len(ids)), make([]int, len(ids))
	for i, id := range ids {
		auditDays[i], escalationDays[i] = q.rules[id].auditDays, q.rules[id].escalationDays
	}
	ctx = db.WithList(ctx, "held", slices.Collect(maps.Keys(q.claims.Held)))
	ctx = db.WithList(ctx, "skipped", slices.Collect(maps.Keys(q.claims.Skipped)))
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"max_query_size": maxQueryBytes, "join_use_nulls": 0, "join_algorithm": "hash", "query_plan_join_swap_table": 0,
	}))
	err := q.db.Select(ctx, dest, query, append(args,
		clickhouse.Named("project", q.project),
		clickhouse.Named("now", q.now.UnixMicro()),
		clickhouse.Named("rule_ids", ids),
		clickhouse.Named("audit_days", auditDays),
		clickhouse.Named("escalation_days", escalationDays),
		clickhouse.Named("rank_unit", rankUnit),
		clickhouse.Named("outcome_prefix", outcomePrefix),
	)...)
	if err != nil {
		return fmt.Errorf("reading the review queue: %w", err)
	}
	return nil
}
