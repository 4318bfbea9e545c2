package store

import "context"

// eachRow runs a query, and calls scanned whenever it has put a row into dest.
func (s *Store) eachRow(ctx context.Context, query string, p params, dest []any, scanned func() error) error {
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
