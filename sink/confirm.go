package sink

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
)

// spareTokens bounds the repeats of an insert whose rows cannot be found, as
// when they expire on arrival.
const spareTokens = 3

// insertOnce is t.insert, guarded against a spent token: ClickHouse notes a
// token before it commits the rows, and if it dies in between it takes the
// retry for a repeat. So when in doubt the rows are looked for, and sent under
// the next token if they are missing.
func (s *Sink) insertOnce(ctx context.Context, t *table, token string) error {
	for range 1 + spareTokens {
		if err := t.insert(ctx, s.db, token); err != nil || !s.maybeStored {
			return err
		}
		if found, err := t.present(ctx, s.db); err != nil || found {
			return err
		}
		token += "+"
	}
	return nil
}

// present reports whether the database has all of t's rows. Each month on each
// shard is a part of its own, which may be lost while the others are stored.
func (t *table) present(ctx context.Context, d *db.DB) (bool, error) {
	if t.id == nil || len(t.sources) == 0 {
		return true, nil
	}
	var r row.Record
	projects, seconds, ids := map[uuid.UUID]bool{}, map[uint32]bool{}, map[uuid.UUID]bool{}
	for i, from := range t.sources {
		if i == 0 || from.index == 0 { // else it is of the same call as the row before
			if err := r.Decode(from.record); err != nil {
				return false, err
			}
		}
		projects[r.Call.Project], seconds[uint32(r.Call.Time.Unix())], ids[t.id(&r, from.index)] = true, true, true
	}
	ctx = db.WithList(ctx, "projects", slices.Collect(maps.Keys(projects)))
	ctx = db.WithList(ctx, "seconds", slices.Collect(maps.Keys(seconds)))
	ctx = db.WithList(ctx, "ids", slices.Collect(maps.Keys(ids)))
	var found uint64
	err := d.QueryRow(ctx, "SELECT uniqExact("+t.idColumn+") FROM "+t.name+`
		WHERE project_id IN projects AND toDateTime(ts) IN (SELECT toDateTime(value) FROM seconds) AND `+t.idColumn+` IN ids
		SETTINGS use_skip_indexes = 0`).Scan(&found)
	if err != nil {
		return false, fmt.Errorf("look for a batch in %s: %w", t.name, err)
	}
	return found == uint64(len(ids)), nil
}
