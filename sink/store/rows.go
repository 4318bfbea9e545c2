package store

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// A list is a parameter of eachRow that a query reads as "x IN name", with no @.
type list[T string | uuid.UUID] []T

// bind puts a short list into a WITH clause, which takes half as long to plan as a table
// does. A long one is sent as a table, which has no size limit and needs no parsing.
func (l list[T]) bind(ctx context.Context, name string, p params, with []string) (context.Context, []string) {
	const longest = 50
	if len(l) > longest {
		delete(p, name)
		return db.WithList(ctx, name, l), with
	}
	return ctx, append(with, "@"+name+" AS "+name)
}

// eachRow runs a query, and calls scanned whenever it has put a row into dest.
func (s *Store) eachRow(ctx context.Context, query string, p params, dest []any, scanned func() error) error {
	var with []string
	for name, value := range p {
		switch l := value.(type) {
		case list[string]:
			ctx, with = l.bind(ctx, name, p, with)
		case list[uuid.UUID]:
			ctx, with = l.bind(ctx, name, p, with)
		}
	}
	if with != nil {
		query = "WITH " + strings.Join(with, ", ") + " " + query
	}
	rows, err := s.db.Query(ctx, query, p.args()...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := scanned(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// insertRows stores rows as one block.
func (s *Store) insertRows(ctx context.Context, statement string, rows ...[]any) error {
	if len(rows) == 0 {
		return nil
	}
	batch, err := s.db.PrepareBatch(ctx, statement)
	if err != nil {
		return err
	}
	defer batch.Close()
	for _, values := range rows {
		if err := batch.Append(values...); err != nil {
			return err
		}
	}
	return batch.Send()
}
