package store

import (
	"context"
	"encoding/binary"
	"fmt"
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

// auditsAreListed reports whether decision_samples has all of a project's audit
// items. It lacks one that only an action report says is audited.
func (s *Store) auditsAreListed(ctx context.Context, project uuid.UUID) (bool, error) {
	var reported, unlisted uint64
	err := s.db.QueryRow(ctx, "SELECT count() FROM (SELECT 1 FROM action_rows WHERE project_id = ? AND audit = 1 LIMIT 1)", project).Scan(&reported)
	if err == nil && reported > 0 {
		err = s.db.QueryRow(ctx, `
			SELECT count() FROM action_rows
			WHERE project_id = $1 AND audit = 1 AND decision_id NOT IN (SELECT decision_id FROM decision_samples WHERE project_id = $1 AND audit)`, project).Scan(&unlisted)
	}
	if err != nil {
		return false, fmt.Errorf("looking for reported audits: %w", err)
	}
	return unlisted == 0, nil
}
