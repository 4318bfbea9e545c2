package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
)

// reviewPrefix and a decision's id begin the id of each outcome that its review gives.
const reviewPrefix = "review:"

// ReviewOutcomeID returns the id of the outcome for the nth label that the review of a decision gives, from 1.
func ReviewOutcomeID(decision uuid.UUID, n uint64) string {
	if n == 1 {
		return reviewPrefix + decision.String()
	}
	return fmt.Sprintf("%s%s:%d", reviewPrefix, decision, n)
}

// A ReviewQueue is what, beside the tables, makes a project's review queue at one moment.
type ReviewQueue struct {
	Project       uuid.UUID
	Now           time.Time
	Days          map[string]ReviewDays // by the id of a question or else of its family; under "" for all others
	Held, Skipped []uuid.UUID
}

// ReviewDays says for how many days each kind of item stays open. 0 keeps it out of the queue.
type ReviewDays struct{ Audit, Escalation int }

// A ReviewItem is what the queue makes of one decision. Items are handed out by falling Rank and Tiebreak.
type ReviewItem struct {
	ID          uuid.UUID `ch:"decision_id"`
	Audit       bool      `ch:"is_audit"`
	Rank        int64     `ch:"rank"`
	Tiebreak    string    `ch:"tiebreak"` // greater for an older decision
	State       string    `ch:"state"`    // queued, claimed, labeled or closed
	OptionsVary bool      `ch:"varies"`

	Reviews    uint64    `ch:"reviews"` // labels given through the queue; the rest is of the last
	Label      string    `ch:"label"`   // as JSON
	Reviewer   uuid.UUID `ch:"reviewer"`
	ReviewedAt time.Time `ch:"reviewed_at"`
	Overtaken  bool      `ch:"overtaken"` // by an outcome from elsewhere
}

// A ReviewSearch picks items whose time is not up.
type ReviewSearch struct {
	Question string // the id of a question or a family, or "" for all
	Since    time.Time
	After    *ReviewItem // of which only Rank and Tiebreak are read
	States   []string
	Ranked   int // how many items, from the top, have their states looked up
}

// searchQuery returns the query of the items that f picks, with its arguments.
func (s *Store) searchQuery(ctx context.Context, q ReviewQueue, f ReviewSearch) (query string, args []any, err error) {
	in := reviewScope{
		table:     "decision_rows",
		decisions: "ts >= fromUnixTimestamp64Micro(@since)",
		// A report follows its decision, by clocks that may differ.
		reports: "received_at >= fromUnixTimestamp64Micro(@since) - INTERVAL 1 HOUR",
		items:   "NOT lapsed",
		labels:  ofQuestion(),
	}
	args = []any{
		clickhouse.Named("since", f.Since.UnixMicro()), clickhouse.Named("question", f.Question),
		clickhouse.Named("states", f.States), clickhouse.Named("ranked", f.Ranked),
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(q.Days)), func(d ReviewDays) bool { return d.Escalation > 0 }) {
		listed, err := locate.AuditsAreListed(ctx, s.db, q.Project)
		if err != nil {
			return "", nil, err
		}
		if listed {
			in.table = "decision_audits"
		}
	}
	if f.Question != "" {
		in.decisions += " AND (question_id = @question OR family_id = @question)"
	}
	if f.After != nil {
		in.items += " AND (rank, tiebreak) < (@rank, @tiebreak)"
		args = append(args, clickhouse.Named("rank", f.After.Rank), clickhouse.Named("tiebreak", f.After.Tiebreak))
	}
	if slices.Equal(f.States, []string{"claimed"}) {
		in.items += " AND decision_id IN held"
	}
	in.labels.questions = "project_id = @project AND question_id IN (SELECT question_id FROM " + in.table + " WHERE project_id = @project AND " + in.decisions + ")"
	return reviewItems(in) + " HAVING has(@states, state)", args, nil
}

// SearchReview returns the first n items that a search picks.
func (s *Store) SearchReview(ctx context.Context, q ReviewQueue, f ReviewSearch, n int) (found []ReviewItem, err error) {
	query, args, err := s.searchQuery(ctx, q, f)
	if err != nil {
		return nil, err
	}
	err = s.readReview(ctx, q, &found, query+" ORDER BY rank DESC, tiebreak DESC LIMIT @n", append(args, clickhouse.Named("n", n)))
	return found, err
}

// CountReview counts the items that a search picks.
func (s *Store) CountReview(ctx context.Context, q ReviewQueue, f ReviewSearch) (int, error) {
	var count []struct {
		N uint64 `ch:"n"`
	}
	query, args, err := s.searchQuery(ctx, q, f)
	if err != nil {
		return 0, err
	}
	if err := s.readReview(ctx, q, &count, "SELECT count() AS n FROM ("+query+")", args); err != nil {
		return 0, err
	}
	return int(count[0].N), nil
}

// ReviewItems returns those of some decisions that are items, in order. Every table is read through an index.
func (s *Store) ReviewItems(ctx context.Context, q ReviewQueue, decisions []ReviewDecision) (found []ReviewItem, err error) {
	var ids []uuid.UUID
	var seconds []uint32
	var refs, questions []string
	for _, d := range decisions {
		ids = append(ids, d.ID)
		seconds = append(seconds, uint32(d.TS.Unix()))
		questions = append(questions, d.QuestionID)
		if d.Ref != nil {
			refs = append(refs, *d.Ref)
		}
	}
	ctx = db.WithList(db.WithList(ctx, "ids", ids), "seconds", seconds)
	ctx = db.WithList(db.WithList(ctx, "refs", refs), "question_ids", questions)
	query := reviewItems(reviewScope{
		table:     "decision_rows",
		decisions: "toDateTime(ts) IN (SELECT toDateTime(value) FROM seconds) AND decision_id IN ids",
		reports:   "decision_id IN ids",
		items:     "true",
		labels:    ofFew("ids", "refs", "question_ids"),
	})
	err = s.readReview(ctx, q, &found, query+" ORDER BY rank DESC, tiebreak DESC", []any{clickhouse.Named("ranked", math.MaxInt32)})
	return found, err
}

// readReview gives a query that is built on reviewItems all that it names.
func (s *Store) readReview(ctx context.Context, q ReviewQueue, dest any, query string, args []any) error {
	const maxQueryBytes = 1 << 20 // has room for the days of a full catalog

	ids := slices.Sorted(maps.Keys(q.Days)) // the defaults come first
	auditDays, escalationDays := make([]int, len(ids)), make([]int, len(ids))
	for i, id := range ids {
		auditDays[i], escalationDays[i] = q.Days[id].Audit, q.Days[id].Escalation
	}
	ctx = db.WithList(db.WithList(ctx, "held", q.Held), "skipped", q.Skipped)
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_query_size": maxQueryBytes}))
	err := s.db.Select(ctx, dest, query+" SETTINGS "+labelSettings, append(args,
		clickhouse.Named("project", q.Project),
		clickhouse.Named("now", q.Now.UnixMicro()),
		clickhouse.Named("rule_ids", ids),
		clickhouse.Named("audit_days", auditDays),
		clickhouse.Named("escalation_days", escalationDays),
	)...)
	if err != nil {
		return fmt.Errorf("reading the review queue: %w", err)
	}
	return nil
}

// A ReviewDecision is what a reviewer is shown of a decision.
type ReviewDecision struct {
	ID            uuid.UUID         `ch:"decision_id"`
	TS            time.Time         `ch:"ts"`
	RequestID     uuid.UUID         `ch:"request_id"`
	QuestionID    string            `ch:"question_id"`
	FamilyID      string            `ch:"family_id"`
	AskedAs       *string           `ch:"name"`
	ModelServed   string            `ch:"model_served"`
	Probabilities []float64         `ch:"probabilities"`
	Tags          map[string]string `ch:"tags"`
	Ref           *string           `ch:"ref"`
}

// ReviewDecisions returns the decisions that have some ids.
func (s *Store) ReviewDecisions(ctx context.Context, project uuid.UUID, ids []uuid.UUID) (found []ReviewDecision, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	ctx, located, args := locate.ByID(ctx, project, ids)
	err = s.db.Select(ctx, &found, `
		SELECT decision_id, ts, request_id, question_id, family_id, model_served, probabilities,
			nullIf(CAST(question_name, 'String'), '') AS name, nullIf(external_ref, '') AS ref,
			CAST(mapFromArrays(tag_keys, tag_values), 'Map(String, String)') AS tags
		FROM decision_rows FINAL WHERE `+located+` SETTINGS do_not_merge_across_partitions_select_final = 1`, args...)
	if err != nil {
		return nil, fmt.Errorf("reading the decisions of review items: %w", err)
	}
	return found, nil
}

// ReviewHorizon returns the time of the oldest decision to search: back to due, or further
// until there are n, but never before oldest. It reports whether n or more are within due.
func (s *Store) ReviewHorizon(ctx context.Context, project uuid.UUID, due, oldest time.Time, n uint64) (since time.Time, busy bool, err error) {
	const after = " FROM decision_rows WHERE project_id = ? AND ts >= fromUnixTimestamp64Micro(?)"
	var within uint64 // which the index counts
	err = s.db.QueryRow(ctx, "SELECT count()"+after, project, due.UnixMicro()).Scan(&within)
	nth := due
	if err == nil && within < n {
		err = s.db.QueryRow(ctx, "SELECT min(ts) FROM (SELECT ts"+after+" ORDER BY ts DESC LIMIT ?)", project, oldest.UnixMicro(), n).Scan(&nth)
	}
	if err != nil {
		return since, false, fmt.Errorf("bounding the review queue: %w", err)
	}
	return time.UnixMicro(max(oldest.UnixMicro(), min(due.UnixMicro(), nth.UnixMicro()))), within >= n, nil
}
