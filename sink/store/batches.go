package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/tombstone"
)

// A BatchExtent is what the tables hold of a batch. Its decisions have its id as their request_id.
type BatchExtent struct {
	Decisions, Outcomes uint64
	First, Last         time.Time // of the decisions, if there are any
}

// MeasureBatch returns the extent of a batch, whose id must not be zero.
func (s *Store) MeasureBatch(ctx context.Context, project, batch uuid.UUID) (e BatchExtent, err error) {
	err = s.db.QueryRow(ctx, `
		SELECT d.decisions, d.first, d.last, o.outcomes
		FROM (
			SELECT uniqExact(decision_id) AS decisions, min(ts) AS first, max(ts) AS last
			FROM decision_rows WHERE project_id = $1 AND request_id = $2) AS d
		CROSS JOIN (
			SELECT uniqExact(sipHash64(outcome_key)) AS outcomes
			FROM outcome_rows WHERE project_id = $1 AND batch_id = $2) AS o`,
		project, batch).Scan(&e.Decisions, &e.First, &e.Last, &e.Outcomes)
	if err != nil {
		return e, fmt.Errorf("count the rows of a batch: %w", err)
	}
	return e, nil
}

// DeleteBatch removes the outcomes and the decisions of a batch, whose id must
// not be zero. Whatever names one of those decisions by its id goes too, and the rollups follow.
func (s *Store) DeleteBatch(ctx context.Context, project, batch uuid.UUID, e BatchExtent) error {
	var spans []tombstone.Span
	if e.Decisions > 0 {
		spans = append(spans, tombstone.Span{From: e.First.Unix(), To: e.Last.Unix()})
	}
	p := s.purger(project)
	return p.Recounted(ctx, "batch/"+batch.String(), spans, func() error {
		if err := p.Decisions(ctx, fmt.Sprintf("request_id = '%s'", batch)); err != nil {
			return err
		}
		return p.Rows(ctx, "outcome_rows", fmt.Sprintf("batch_id = '%s'", batch))
	})
}
