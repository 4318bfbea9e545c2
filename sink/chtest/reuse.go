package chtest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"trimset.dev/trimset/sink/db"
)

// A usedDatabase is one whose test has ended.
type usedDatabase struct {
	dsn    string
	schema uint64 // its hash, as migrated
}

var pool struct {
	sync.Mutex
	on   bool
	used []usedDatabase
}

// MainReusing is Main for tests that never stop merges. DB then empties a database
// that another test has finished with, which takes a tenth of the time of migrating one.
func MainReusing(m *testing.M) {
	pool.on = !sharded
	Main(m)
}

func reused(tb testing.TB) *db.DB {
	tb.Helper()
	u, found := takeUsed()
	for found && u.empty(tb.Context()) != nil {
		u, found = takeUsed()
	}
	if !found {
		u = usedDatabase{dsn: DSN(tb)}
	}
	d := migrated(tb, u.dsn, "")
	if !found {
		if err := d.QueryRow(tb.Context(), "SELECT "+schemaHash).Scan(&u.schema); err != nil {
			tb.Fatal(err)
		}
	}
	tb.Cleanup(func() {
		pool.Lock()
		defer pool.Unlock()
		pool.used = append(pool.used, u)
	})
	return d
}

func takeUsed() (u usedDatabase, found bool) {
	pool.Lock()
	defer pool.Unlock()
	if len(pool.used) == 0 {
		return u, false
	}
	u, pool.used = pool.used[0], pool.used[1:]
	return u, true
}

const schemaHash = "assumeNotNull((SELECT sum(sipHash64(create_table_query)) FROM system.tables WHERE database = currentDatabase()))"

// empty fails if the last test changed the schema, or left anything at work.
func (u usedDatabase) empty(ctx context.Context) error {
	d, err := db.Open(u.dsn)
	if err != nil {
		return err
	}
	defer d.Close()
	var (
		fit       bool
		filled    []string
		documents string
	)
	err = d.QueryRow(ctx, `
		SELECT toBool(assumeNotNull(`+schemaHash+` = ?
				AND (SELECT count() FROM system.mutations WHERE database = currentDatabase()) = 0
				AND (SELECT count() FROM system.processes WHERE current_database = currentDatabase()) = 1)),
			(SELECT groupUniqArray(table) FROM system.parts WHERE database = currentDatabase() AND table NOT IN ('documents', 'schema_versions')),
			assumeNotNull((SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND name = 'documents'))`,
		u.schema).Scan(&fit, &filled, &documents)
	if err != nil || !fit {
		return errors.Join(err, errors.New("it cannot be used again"))
	}
	// A document's token is made of its key and version, so this table must forget its inserts too.
	err = d.Exec(ctx, strings.Replace(documents, "CREATE TABLE", "CREATE OR REPLACE TABLE", 1))
	for _, table := range filled {
		err = errors.Join(err, d.Exec(ctx, "TRUNCATE TABLE "+table))
	}
	return err
}
