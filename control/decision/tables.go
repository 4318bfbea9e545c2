package decision

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// tables reads one project's rows.
type tables struct {
	db      *db.DB
	project uuid.UUID
}

// A condition is SQL with its arguments.
type condition struct {
	sql  string
	args []any
}

var everything = condition{sql: "true"}

func (c condition) and(sql string, args ...any) condition {
	return condition{c.sql + " AND " + sql, slices.Concat(c.args, args)}
}

// each runs a query, and calls visit whenever it has scanned a row into dest.
func (t tables) each(ctx context.Context, query string, args, dest []any, visit func() error) error {
	rows, err := t.db.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}
