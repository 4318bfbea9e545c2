package sink

import (
	"context"
	"fmt"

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
		if err := t.insert(ctx, s.db, token); err != nil || !s.doubt {
			return err
		}
		if found, err := t.present(ctx, s.db); err != nil || found {
			return err
		}
		token += "+"
	}
	return nil
}

// present reports whether the database has t's rows. The rows of one month are
// one part, which is stored whole or not at all, so one stands for the rest.
func (t *table) present(ctx context.Context, d *db.DB) (bool, error) {
	if t.id == nil {
		return true, nil
	}
	query := "SELECT count() FROM " + t.name +
		" WHERE project_id = ? AND ts = fromUnixTimestamp64Micro(?) AND " + t.idColumn + " = ?"
	var r row.Record
	months := map[int]bool{}
	for i, from := range t.sources {
		if i > 0 && from.index > 0 { // of the same call as the row before
			continue
		}
		if err := r.Decode(from.record); err != nil {
			return false, err
		}
		ts := r.Call.Time.UTC()
		month := 12*ts.Year() + int(ts.Month())
		if months[month] {
			continue
		}
		months[month] = true
		var rows uint64
		if err := d.QueryRow(ctx, query, r.Call.Project, ts.UnixMicro(), t.id(&r, from.index)).Scan(&rows); err != nil {
			return false, fmt.Errorf("look for a batch in %s: %w", t.name, err)
		}
		if rows == 0 {
			return false, nil
		}
	}
	return true, nil
}
