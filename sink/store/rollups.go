package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/tombstone"
)

const (
	sliceSeconds = 5 * 60
	// slicesPerRefresh keeps a backlog from holding up the newest slices for long.
	slicesPerRefresh = 50_000
	slicesPerQuery   = 1000
)

// A mark is the sum of a stale slice's marks.
type mark struct {
	Project uuid.UUID `ch:"project_id"`
	Slice   uint32    `ch:"start"` // in Unix seconds
	Written uint64    `ch:"written_sum"`
	Deleted uint64    `ch:"deleted_sum"`
}

// RefreshRollups rebuilds the stale slices of five minutes from the deduplicated
// rows, newest first. It may fail or run twice at once without harm: the slices
// concerned stay stale.
//
// Storing a decision or an action report marks its slice as stale. The server
// stores a block's mark after its rows, so a rebuild sees what it was asked for.
// Rows that vanish without a call to InvalidateRollups are taken to have expired.
// Their slice keeps its counts, and from then on only adds the rows that arrive.
func (s *Store) RefreshRollups(ctx context.Context) error {
	return s.onEachShard(ctx, func(shard *db.DB) error { return refreshShard(ctx, shard) })
}

// RollupsAreStale reports whether RefreshRollups has anything to do.
func (s *Store) RollupsAreStale(ctx context.Context) (stale bool, err error) {
	err = s.db.QueryRow(ctx, "SELECT toBool(sum(written) != 0 OR sum(deleted) != 0) FROM rollup_marks").Scan(&stale)
	return stale, err
}

// onEachShard goes on past a shard that fails. Each counts its own rows, and readers add the counts up.
func (s *Store) onEachShard(ctx context.Context, do func(shard *db.DB) error) error {
	shards, failures := s.db.Shards(ctx)
	for _, shard := range shards {
		failures = errors.Join(failures, do(shard))
	}
	return failures
}

func refreshShard(ctx context.Context, d *db.DB) error {
	var marks []mark
	err := d.Select(ctx, &marks, `
		SELECT project_id, toUInt32(slice) AS start, sum(written) AS written_sum, sum(deleted) AS deleted_sum
		FROM rollup_marks GROUP BY project_id, slice HAVING written_sum != 0 OR deleted_sum != 0
		ORDER BY slice DESC LIMIT ?`, slicesPerRefresh)
	if err != nil {
		return fmt.Errorf("finding stale rollups: %w", err)
	}
	byProject := map[uuid.UUID][]mark{}
	for _, m := range marks {
		byProject[m.Project] = append(byProject[m.Project], m)
	}
	for project, marks := range byProject {
		for some := range slices.Chunk(marks, slicesPerQuery) {
			if err := rebuildSlices(ctx, d, project, some); err != nil {
				return fmt.Errorf("rebuilding rollups: %w", err)
			}
			if err := cancelMarks(ctx, d, some); err != nil {
				return fmt.Errorf("clearing the marks of rollups: %w", err)
			}
		}
	}
	return nil
}

// cancelMarks relies on sums that wrap around.
func cancelMarks(ctx context.Context, d *db.DB, marks []mark) error {
	batch, err := d.PrepareBatch(ctx, "INSERT INTO rollup_marks (project_id, slice, written, deleted)")
	if err != nil {
		return err
	}
	defer batch.Close()
	for _, m := range marks {
		if err := batch.Append(m.Project, time.Unix(int64(m.Slice), 0), -m.Written, -m.Deleted); err != nil {
			return err
		}
	}
	return batch.Send()
}

// InvalidateRollups has the next refresh count afresh the slices that touch the span
// from one time to another, both included. Call it after deleting rows. Such a
// slice also loses the counts of its expired rows, so keep the span tight.
func (s *Store) InvalidateRollups(ctx context.Context, project uuid.UUID, from, to time.Time) error {
	return s.purger(project).Recount(ctx, tombstone.Span{From: from.Unix(), To: to.Unix()})
}

// ForgetRollups follows the sweep for a range or a whole project, whose rollups may also count rows that had expired.
func (s *Store) ForgetRollups(ctx context.Context, t tombstone.Tombstone) error {
	switch {
	case t.Whole():
		return errors.Join(s.ExpireRollups(ctx, t.Project, t.At), s.InvalidateRollups(ctx, t.Project, time.Unix(0, 0), time.Now().Add(time.Hour)))
	case t.Range != nil:
		return s.InvalidateRollups(ctx, t.Project, t.Range.From, t.Range.To.Add(-time.Microsecond))
	}
	return nil
}

// ExpireRollups drops the slices that are wholly before a time.
func (s *Store) ExpireRollups(ctx context.Context, project uuid.UUID, before time.Time) error {
	_, err := s.db.Purge(ctx, "rollup_slices", fmt.Sprintf("project_id = '%s' AND toInt64(slice) <= %d", project, before.Unix()-sliceSeconds))
	return err
}
