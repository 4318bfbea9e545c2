package store

import (
	"context"
	"fmt"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/sink/db"
)

// Outboxes returns the member outboxes of each document of a kind in which one of them has a queue.
func (s *Store) Outboxes(ctx context.Context, kind string) (map[db.Key]json.RawMessage, error) {
	found := map[db.Key]json.RawMessage{}
	key := db.Key{Kind: kind}
	var outboxes string
	err := s.eachRow(ctx, `
		SELECT project_id, id, argMax(JSONExtractRaw(body, 'outboxes'), (version, bitNot(_block_number))) AS outboxes
		FROM documents WHERE kind = @kind GROUP BY project_id, id
		HAVING arrayExists(o -> JSONHas(o.2, 'queue'), JSONExtractKeysAndValuesRaw(outboxes))`,
		params{"kind": kind}, []any{&key.Project, &key.ID, &outboxes}, func() error {
			found[key] = json.RawMessage(outboxes)
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("looking for notices to send: %w", err)
	}
	return found, nil
}
