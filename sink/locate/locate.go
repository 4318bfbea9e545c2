// Package locate finds decisions without reading them all. The primary key
// starts with their time. A UUIDv7 tells the second of its decision, and the table
// decision_strays holds the time of every decision whose id does not.
package locate

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// ByID returns a condition on decision_rows, or a view of it, with its
// arguments. The query must be made with the context that it returns.
func ByID(ctx context.Context, project uuid.UUID, ids []uuid.UUID) (_ context.Context, condition string, args []any) {
	ctx = db.WithList(db.WithList(ctx, "located_ids", ids), "located_seconds", secondsOf(ids))
	return ctx, `project_id = ? AND decision_id IN located_ids AND toDateTime(ts) IN (
		SELECT toDateTime(value) FROM located_seconds
		UNION ALL
		SELECT toDateTime(ts) FROM decision_strays WHERE project_id = ? AND decision_id IN located_ids)`,
		[]any{project, project}
}

// Promptly is a quicker condition for one decision, which misses it if it is a stray.
func Promptly(project, id uuid.UUID) (condition string, args []any) {
	return "project_id = ? AND decision_id = ? AND ts >= toDateTime(?) AND ts < toDateTime(?)", []any{project, id, secondOf(id), int64(secondOf(id)) + 1}
}

func secondOf(id uuid.UUID) uint32 { return uint32(binary.BigEndian.Uint64(id[:8]) >> 16 / 1000) }

func secondsOf(ids []uuid.UUID) []uint32 {
	seconds := make([]uint32, len(ids))
	for i, id := range ids {
		seconds[i] = secondOf(id)
	}
	slices.Sort(seconds)
	return slices.Compact(seconds)
}
