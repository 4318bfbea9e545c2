package db

import (
	"context"
	"slices"
	"testing"
)

// Claim is the second half of Swap, as run by a writer that paused after the first.
func (d *DB) Claim(ctx context.Context, doc Document) error { return d.claim(ctx, doc) }

// AddMigration makes text the last migration until the test ends. The test must not be parallel.
func AddMigration(t *testing.T, text string) {
	t.Helper()
	known := migrations
	migrations = append(slices.Clip(known), parseMigration(text))
	t.Cleanup(func() { migrations = known })
}
