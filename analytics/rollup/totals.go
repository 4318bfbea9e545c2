package rollup

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/db"
)

const (
	// primaries names only the columns that a query needs, so the others stay on disk.
	primaries = `
		FROM rollup_slices FINAL ARRAY JOIN groups.shadow AS shadow, groups.verdict AS verdict,
			groups.decisions AS n, groups.escalated AS sent_on, %s
		WHERE project_id = $1 AND slice >= toDateTime($2) AND NOT shadow`
	counts = `sum(n) AS decisions, sum(sent_on) AS escalated, toUInt64(sumIf(n - sent_on, verdict != '')) AS automated`
)

// Counts are of primary decisions. One that no gate saw is neither automated nor, unless reported so, escalated.
type Counts struct {
	Decisions uint64 `ch:"decisions"`
	Automated uint64 `ch:"automated"`
	Escalated uint64 `ch:"escalated"`
}

// A Period sums up a project's decisions from Start.
type Period struct {
	Start time.Time `ch:"start"`
	Counts
	Latency []float32 `ch:"latency"` // the median and p99 in milliseconds, or empty
	CostUSD *float64  `ch:"cost"`
}

// Timeline returns the sum of all that followed a time, and the steps of it that had traffic.
func Timeline(ctx context.Context, d *db.DB, project uuid.UUID, from time.Time, step time.Duration) (all Period, steps []Period, err error) {
	err = d.Select(ctx, &steps, `
		SELECT toDateTime(intDiv(toUInt32(slice), $3) * $3, 'UTC') AS start, `+counts+`, toFloat64(sum(femto)) / 1e15 AS cost,
			if(max(notEmpty(buckets)), quantilesExactWeightedArray(0.5, 0.99)(buckets, bucket_counts), []) AS latency`+
		fmt.Sprintf(primaries, "groups.cost_femto_usd AS femto, groups.latency_buckets AS buckets, groups.latency_counts AS bucket_counts")+`
		GROUP BY start WITH ROLLUP ORDER BY start`, project, from.Unix(), int(step.Seconds()))
	if err != nil {
		return all, nil, fmt.Errorf("summing up the traffic: %w", err)
	}
	if len(steps) == 0 {
		return all, nil, nil
	}
	return steps[0], steps[1:], nil
}

// A Group is the decisions of one model on a question, or on a family.
type Group struct {
	QuestionID string `ch:"id"`
	Model      string `ch:"model_served"`
	Counts
}

// Busiest returns the first n groups since a time. A question in a family among known stands as that family.
func Busiest(ctx context.Context, d *db.DB, project uuid.UUID, known []string, from time.Time, n int) (groups []Group, err error) {
	err = d.Select(db.WithList(ctx, "known", known), &groups, `
		SELECT `+sample.GroupSQL+` AS id, model_served, `+counts+
		fmt.Sprintf(primaries, "groups.question_id AS question_id, groups.family_id AS family_id, groups.model_served AS model_served")+`
		GROUP BY id, model_served ORDER BY decisions DESC, id, model_served LIMIT $3`, project, from.Unix(), n)
	if err != nil {
		return nil, fmt.Errorf("finding the busiest questions: %w", err)
	}
	return groups, nil
}
