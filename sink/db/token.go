package db

import (
	"context"
	"crypto/rand"
	"maps"
	"regexp"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// A replicated table knows an insert that has no token by its content, and drops
// the third of the reports ACCEPT, BLOCK, ACCEPT as a repeat. So every insert has one.

// tokenKey marks a context that has a token.
type tokenKey struct{}

var insertStatement = regexp.MustCompile(`(?i)^\s*INSERT\s`)

// Once returns a context for an insert that a table stores only the first time
// that it sees token. A repeat must have the same rows in the same order.
// A table remembers its last 10,000 inserts.
//
// The server notes a token an instant before it commits the rows. If it dies
// in between, the token is spent and the rows are not there.
func Once(ctx context.Context, token string) context.Context { return withToken(ctx, token, nil) }

// withToken replaces the settings in ctx, since the driver cannot add to them.
func withToken(ctx context.Context, token string, more clickhouse.Settings) context.Context {
	settings := clickhouse.Settings{"insert_deduplicate": 1, "insert_deduplication_token": token}
	maps.Copy(settings, more)
	return clickhouse.Context(context.WithValue(ctx, tokenKey{}, true), clickhouse.WithSettings(settings))
}

func ensureToken(ctx context.Context) context.Context {
	if ctx.Value(tokenKey{}) != nil {
		return ctx
	}
	return Once(ctx, rand.Text())
}

// PrepareBatch starts an insert. Unless ctx is from Once, it gets a token that no
// other has, in place of any settings in ctx.
func (d *DB) PrepareBatch(ctx context.Context, query string, options ...driver.PrepareBatchOption) (driver.Batch, error) {
	return d.Conn.PrepareBatch(ensureToken(ctx), query, options...)
}

// Exec runs a statement. An INSERT gets a token, as with PrepareBatch.
func (d *DB) Exec(ctx context.Context, query string, args ...any) error {
	if insertStatement.MatchString(query) {
		ctx = ensureToken(ctx)
	}
	return d.Conn.Exec(ctx, query, args...)
}
