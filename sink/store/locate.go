package store

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// hasID holds for the decisions of @project whose ids withIDs has sent. The primary
// key starts with their time. A UUIDv7 tells the second of its decision, and
// decision_strays has the time of every decision whose id does not.
const hasID = `project_id = @project AND decision_id IN ids AND toDateTime(ts) IN (
	SELECT toDateTime(value) FROM seconds
	UNION ALL
	SELECT toDateTime(ts) FROM decision_strays WHERE project_id = @project AND decision_id IN ids)`

func withIDs(ctx context.Context, ids []uuid.UUID) context.Context {
	seconds := make([]uint32, len(ids))
	for i, id := range ids {
		seconds[i] = secondOf(id)
	}
	slices.Sort(seconds)
	return db.WithList(db.WithList(ctx, "ids", ids), "seconds", slices.Compact(seconds))
}

func secondOf(id uuid.UUID) uint32 { return uint32(binary.BigEndian.Uint64(id[:8]) >> 16 / 1000) }
