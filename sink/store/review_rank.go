package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// reviewRanking is the one definition of which decisions are in the queue, and in what order.
// It reads the tables, since the views would join all of a project's reports.
//
// A rank is whole, so that a cursor holds it exactly. Its top two bits put audits before
// escalations, and what was skipped last. The others are those of the uncertainty, which as a
// Float64 from 0 to 1 needs just 62, so answers that differ at all are told apart. That of
// a yes or no comes from P(yes), since 1 less a tiny number has lost its digits.
//
// A refusal is in no sample, so it is never an audit item. A report follows its decision,
// by clocks that may differ.
var reviewRanking = template.Must(template.New("").Parse(`
	WITH @rule_ids AS rule_ids, arrayEnumerate(rule_ids) AS places,
		transform(question_id, rule_ids, places, transform(family_id, rule_ids, places, toUInt32(1))) AS place,
		if(a.action_taken != '' AND a.audit >= 0, a.audit = 1, r.audit) AND notEmpty(probabilities) AS audited,
		multiIf(a.action_taken != '', a.action_taken, r.action_taken != '', r.action_taken, verdict) = 'ESCALATE' AS escalated,
		greatest(audited * arrayElement(@audit_days, place), escalated * arrayElement(@escalation_days, place)) AS days,
		abs(multiIf(isNaN(top_probability), 1,
			length(probabilities) = 1 AND top_probability > 0, least(probabilities[1], 1 - probabilities[1]),
			1 - top_probability)) AS uncertainty
	SELECT decision_id, external_ref, question_id, family_id, question_name, toBool(audited),
		toBool(toUnixTimestamp64Micro(ts) + toInt64(days) * 86400000000 <= @now) AS lapsed,
		0x4000000000000000 * (audited - 2 * (decision_id IN @skipped))
			+ bitXor(reinterpretAsInt64(uncertainty), audited * toInt64(0x3FFFFFFFFFFFFFFF)) AS rank,
		concat(hex(bitNot(toUInt64(toUnixTimestamp64Micro(ts)))), toString(decision_id)) AS tiebreak
	FROM {{if .Audits}} decision_samples {{else}} decision_rows {{end}} AS r
	LEFT ANY JOIN (
		SELECT decision_id, action_taken, audit FROM action_rows FINAL
		WHERE project_id = @project AND
			{{if .Records}} decision_id IN @ids
			{{else if .Until.IsZero}} received_at >= fromUnixTimestamp64Micro(@since) - INTERVAL 1 HOUR
			{{else}} decision_id IN (
				SELECT decision_id FROM decision_samples
				WHERE project_id = @project AND audit AND ts >= fromUnixTimestamp64Micro(@since) AND ts < fromUnixTimestamp64Micro(@until))
			{{end}}
	) AS a USING (decision_id)
	{{if .MaxTop}} PREWHERE NOT (top_probability > @max_top) {{end}}
	WHERE {{if .Audits}} r.audit AND {{end}} empty(shadow_of) AND days > 0 AND
	{{if .Records}} project_id = @project AND toDateTime(ts) IN @seconds AND decision_id IN @ids
	{{else}} project_id = @project AND ts >= fromUnixTimestamp64Micro(@since) AND NOT lapsed
		{{if not .Until.IsZero}} AND ts < fromUnixTimestamp64Micro(@until) {{end}}
		AND (@question = '' OR question_id = @question OR family_id = @question)
		AND (NOT @only_held OR decision_id IN @held)
		AND rank >= @floor AND (@from_top OR rank < @rank OR rank = @rank AND tiebreak < @tiebreak)
	{{end}}
	ORDER BY rank DESC, bitNot(toUnixTimestamp64Micro(ts)) DESC, toString(decision_id) DESC LIMIT @n
	SETTINGS use_skip_indexes = 0, join_use_nulls = 0, join_algorithm = 'hash', query_plan_join_swap_table = 0`))

// auditRank is the least rank of an audit that was not skipped. Any other item's is less.
const auditRank = 1 << 62

// A reviewSource is the rows that are ranked.
type reviewSource struct {
	Records []*wire.Record // only these, unless it is empty
	Audits  bool           // only the audits, which have copies
	Until   time.Time      // unless it is zero, only the audits before it
	floor   int64

	pastAudits bool    // no audit is left but those that were skipped
	MaxTop     float64 // unless it is 0, only those whose likeliest answer is no likelier
}

// reviewSources returns the sources that a search goes through, the cheapest first. Each has every item down to its floor.
func (s *Store) reviewSources(ctx context.Context, q ReviewQueue) ([]reviewSource, error) {
	all := reviewSource{floor: math.MinInt64}
	listed, err := s.auditsAreListed(ctx, q.Project)
	switch {
	case err != nil || !listed:
		return []reviewSource{all}, err
	case !slices.ContainsFunc(slices.Collect(maps.Values(q.Days)), func(d ReviewDays) bool { return d.Escalation > 0 }):
		return []reviewSource{{Audits: true, floor: math.MinInt64}}, nil
	}
	return []reviewSource{{Audits: true, floor: auditRank}, {floor: math.MinInt64, pastAudits: true}}, nil
}

// narrow gives a source of escalations a floor, with about twice n items above it. Nearly all rows
// are then passed over for one column. The floor is a guess from the newest hundredth of the
// search's time, and a bad guess costs only another step.
func (s *Store) narrow(ctx context.Context, q ReviewQueue, f ReviewSearch, from reviewSource, n int) (reviewSource, error) {
	const (
		share = 100
		slack = 0.002 // a probability may exceed 1 by less, and still count as uncertain
	)
	if !from.pastAudits {
		return from, nil
	}
	f.Since = q.Now.Add(-q.Now.Sub(f.Since) / share)
	n = max(1, 2*n/share)
	newest, err := s.rankReview(ctx, q, f, from, n)
	if err != nil || len(newest) < n {
		return from, err
	}
	if last := newest[n-1]; last.Rank >= 0 && !last.Audit && last.Priority() > slack {
		from.floor, from.MaxTop = last.Rank, 1-last.Priority()+1e-9
	}
	return from, nil
}

// rankReview returns the first n items of a source that follow f.After, with no states.
func (s *Store) rankReview(ctx context.Context, q ReviewQueue, f ReviewSearch, from reviewSource, n int) (items []ReviewItem, err error) {
	const maxQueryBytes = 1 << 20 // has room for the days of a full catalog, and the claims

	var query strings.Builder
	if err := reviewRanking.Execute(&query, from); err != nil {
		return nil, err
	}
	ids := slices.Sorted(maps.Keys(q.Days)) // the defaults come first
	auditDays, escalationDays := make([]int, len(ids)), make([]int, len(ids))
	for i, id := range ids {
		auditDays[i], escalationDays[i] = q.Days[id].Audit, q.Days[id].Escalation
	}
	var after, item ReviewItem
	if f.After != nil {
		after = *f.After
	}
	var decisions []uuid.UUID
	var seconds []int64
	for _, r := range from.Records {
		decisions, seconds = append(decisions, r.DecisionID), append(seconds, r.TS.Unix())
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_query_size": maxQueryBytes}))
	err = s.eachRow(ctx, query.String(),
		params{
			"project": q.Project, "now": q.Now.UnixMicro(), "rule_ids": ids, "audit_days": auditDays, "escalation_days": escalationDays,
			"held": q.Held, "skipped": q.Skipped, "ids": decisions, "seconds": seconds,
			"since": f.Since.UnixMicro(), "until": micros(from.Until), "question": f.Question, "only_held": slices.Equal(f.States, []string{"claimed"}),
			"floor": from.floor, "max_top": from.MaxTop, "from_top": f.After == nil, "rank": after.Rank, "tiebreak": after.Tiebreak, "n": n,
		},
		[]any{&item.ID, &item.Ref, &item.QuestionID, &item.FamilyID, &item.AskedAs, &item.Audit, &item.lapsed, &item.Rank, &item.Tiebreak},
		func() error {
			items = append(items, item)
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("reading the review queue: %w", err)
	}
	return items, nil
}
