package sink

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
)

// Insert stores calls and their questions with no spool between, and returns
// once they are on the database's disk. After an error it may be repeated: the
// views show a decision once. The questions whose ids are in stored are left out.
func Insert(ctx context.Context, d *db.DB, calls []row.Call, stored ...string) error {
	ts := newTables()
	defined := map[definitionKey]bool{}
	var record []byte // the free end of a buffer that earlier records share
	gather := func(encoded []byte) error {
		record = encoded[len(encoded):]
		if cap(record) < typicalRecord {
			record = make([]byte, 0, 64*typicalRecord)
		}
		return ts.add(encoded)
	}
	for i := range calls {
		c := &calls[i]
		for j := range c.Decisions {
			q := c.Decisions[j].Question
			if key := (definitionKey{project: c.Project, question: q.ID()}); !defined[key] && !slices.Contains(stored, q.ID()) {
				defined[key] = true
				if err := gather(row.AppendDefinition(record, c.Project, q)); err != nil {
					return err
				}
			}
		}
		if err := gather(row.AppendCall(record, c)); err != nil {
			return err
		}
	}
	token := rand.Text()
	for _, t := range ts.all {
		if err := t.insert(ctx, d, token); err != nil {
			return err
		}
	}
	return nil
}

type definitionKey struct {
	project  uuid.UUID
	question string
}
