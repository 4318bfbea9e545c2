package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// Counts are of primary decisions. One that no gate saw is neither automated nor, unless reported so, escalated.
type Counts struct {
	Decisions uint64 `ch:"decisions"`
	Automated uint64 `ch:"automated"` // by a rule of a policy
	Defaulted uint64 `ch:"defaulted"` // given a default action that asks no person
	Escalated uint64 `ch:"escalated"`
}

// Gated returns how many got a verdict or were reported as escalated, which an imported one is not.
func (c Counts) Gated() uint64 { return c.Automated + c.Defaulted + c.Escalated }

// countsByVerdict relies on a verdict having a reason only when it is the default action.
const countsByVerdict = `toUInt64(sumIf(n - n_escalated, verdict NOT IN ('', 'ESCALATE') AND reason = '')) AS automated,
	toUInt64(sumIf(n - n_escalated, verdict NOT IN ('', 'ESCALATE') AND reason != '')) AS defaulted`

// A Period sums up a project's decisions from Start.
type Period struct {
	Start time.Time `ch:"start"`
	Counts
	Latency []float32 `ch:"latency"` // the median and p99 in milliseconds, or empty
	CostUSD *float64  `ch:"cost"`    // with shadows, which were paid for too
}

// Timeline returns the sum of all that followed a time, and the steps of it that had traffic.
// Like every reader of the rollups it names the members of groups that it needs, so the others stay on disk.
func (s *Store) Timeline(ctx context.Context, project uuid.UUID, from time.Time, step time.Duration) (all Period, steps []Period, err error) {
	err = s.db.Select(ctx, &steps, `
		SELECT toDateTime(intDiv(toUInt32(slice), $3) * $3, 'UTC') AS start, toFloat64(sum(femto)) / 1e15 AS cost,
			sum(n) AS decisions, sum(n_escalated) AS escalated, `+countsByVerdict+`,
			if(max(notEmpty(buckets)), quantilesExactWeightedArray(0.5, 0.99)(buckets, counts), []) AS latency
		FROM (
			SELECT slice, verdict, reason, femto, if(shadow, 0, all_n) AS n, if(shadow, 0, all_escalated) AS n_escalated,
				if(shadow, [], all_buckets) AS buckets, if(shadow, [], all_counts) AS counts
			FROM rollup_slices FINAL
			ARRAY JOIN groups.shadow AS shadow, groups.verdict AS verdict, groups.verdict_reason AS reason, groups.decisions AS all_n, groups.escalated AS all_escalated,
				groups.cost_femto_usd AS femto, groups.latency_buckets AS all_buckets, groups.latency_counts AS all_counts
			WHERE project_id = $1 AND slice >= toDateTime($2))
		GROUP BY start WITH ROLLUP ORDER BY start`, project, from.Unix(), int(step.Seconds()))
	if err != nil {
		return all, nil, fmt.Errorf("summing up the traffic: %w", err)
	}
	if len(steps) == 0 {
		return all, nil, nil
	}
	return steps[0], steps[1:], nil
}

// A GroupID names a group within its project.
type GroupID struct {
	QuestionID string `ch:"id"           json:"question_id"`
	Model      string `ch:"model_served" json:"model_served"`
}

// GroupCounts are the decisions of one model on a question, or on a family.
type GroupCounts struct {
	GroupID
	Counts
}

// groupTraffic has the GroupCounts since @from. A question in a family that is in the list known stands as that family.
const groupTraffic = `
	SELECT if(question_id NOT IN known AND family_id IN known, family_id, question_id) AS id, model_served,
		sum(n) AS decisions, sum(n_escalated) AS escalated, ` + countsByVerdict + `
	FROM rollup_slices FINAL
	ARRAY JOIN groups.question_id AS question_id, groups.family_id AS family_id, groups.model_served AS model_served,
		groups.shadow AS shadow, groups.verdict AS verdict, groups.verdict_reason AS reason, groups.decisions AS n, groups.escalated AS n_escalated
	WHERE project_id = @project AND slice >= toDateTime(@from) AND NOT shadow
	GROUP BY id, model_served`

// Busiest returns the first n groups since a time. A question in a family among known stands as that family.
func (s *Store) Busiest(ctx context.Context, project uuid.UUID, known []string, from time.Time, n int) (groups []GroupCounts, err error) {
	err = s.db.Select(db.WithList(ctx, "known", known), &groups, groupTraffic+`
		ORDER BY decisions DESC, id, model_served LIMIT @n`, params{"project": project, "from": from.Unix(), "n": n}.args()...)
	if err != nil {
		return nil, fmt.Errorf("finding the busiest questions: %w", err)
	}
	return groups, nil
}

// A BusyQuery picks groups by their decisions since a time.
type BusyQuery struct {
	Project     uuid.UUID
	Known       []string // the ids of questions and families, which come first
	From        time.Time
	Least       int // decisions that make a group busy
	QuietModels int // how many groups with fewer a known question may have
	Limit       int
}

// BusyGroups returns the groups that a query picks, the busiest first.
func (s *Store) BusyGroups(ctx context.Context, q BusyQuery) (groups []GroupID, err error) {
	err = s.db.Select(db.WithList(ctx, "known", q.Known), &groups, `
		SELECT id, model_served FROM (`+groupTraffic+`)
		WHERE id IN known OR decisions >= @least
		ORDER BY id IN known DESC, decisions DESC, id, model_served
		LIMIT @quiet BY id, if(decisions >= @least, model_served, '') LIMIT @n`,
		params{"project": q.Project, "from": q.From.Unix(), "least": q.Least, "quiet": q.QuietModels, "n": q.Limit}.args()...)
	if err != nil {
		return nil, fmt.Errorf("finding the groups to check: %w", err)
	}
	return groups, nil
}

// AnsweredGroups returns the models that have answered some questions or families since a time, up to n for each.
func (s *Store) AnsweredGroups(ctx context.Context, project uuid.UUID, ids []string, from time.Time, n int) (groups []GroupID, err error) {
	err = s.db.Select(db.WithList(ctx, "ids", ids), &groups, `
		SELECT id, model_served FROM (
			SELECT question_id, family_id, model_served, count() AS n FROM decision_rows
			WHERE project_id = ? AND ts >= fromUnixTimestamp64Micro(?) AND empty(shadow_of) AND (question_id IN ids OR family_id IN ids)
			GROUP BY ALL)
		ARRAY JOIN [question_id, family_id] AS id
		WHERE id IN ids GROUP BY id, model_served ORDER BY id, sum(n) DESC, model_served LIMIT ? BY id`, project, micros(from), n)
	if err != nil {
		return nil, fmt.Errorf("finding the models that answer: %w", err)
	}
	return groups, nil
}

// Latencies sums up N timed decisions, in milliseconds.
type Latencies struct {
	N        int
	P50, P99 float64
}

// Latencies reads the rollups whose five minutes begin after from, and by to.
func (s *Store) Latencies(ctx context.Context, g Group, from, to time.Time) (Latencies, error) {
	var n uint64
	var quantiles []float32
	err := s.db.QueryRow(ctx, `
		SELECT sumArray(counts), quantilesExactWeightedArray(0.5, 0.99)(buckets, counts)
		FROM rollup_slices FINAL
		ARRAY JOIN groups.question_id AS question_id, groups.family_id AS family_id, groups.model_served AS model_served,
			groups.shadow AS shadow, groups.latency_buckets AS buckets, groups.latency_counts AS counts
		WHERE project_id = $1 AND $2 IN (question_id, family_id) AND model_served = $3 AND NOT shadow
			AND slice > toDateTime($4) AND slice <= toDateTime($5)`,
		g.Project, g.Question.ID(), g.Model, from.Unix(), to.Unix()).Scan(&n, &quantiles)
	if err != nil {
		return Latencies{}, fmt.Errorf("reading the latencies of %q: %w", g.Model, err)
	}
	if n == 0 {
		return Latencies{}, nil
	}
	return Latencies{int(n), float64(quantiles[0]), float64(quantiles[1])}, nil
}

// UpstreamCalls counts a project's calls to an upstream.
type UpstreamCalls struct {
	Name   string `ch:"upstream"`
	Calls  uint64 `ch:"n"`
	Failed uint64 `ch:"n_failed"`
}

// UpstreamCalls has each upstream that was called after a time.
func (s *Store) UpstreamCalls(ctx context.Context, project uuid.UUID, from time.Time) (upstreams []UpstreamCalls, err error) {
	err = s.db.Select(ctx, &upstreams, `
		SELECT upstream, sum(calls) AS n, sum(failed) AS n_failed FROM upstream_counts FINAL
		WHERE project_id = ? AND ts > fromUnixTimestamp64Micro(?) GROUP BY upstream HAVING n > 0`, project, micros(from))
	if err != nil {
		return nil, fmt.Errorf("counting failed calls: %w", err)
	}
	return upstreams, nil
}
