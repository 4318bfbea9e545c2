package db

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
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

// CreateReplica runs on one node each statement of the migrations that a read-only table allows.
// With grown, tables start with the columns and indexes that later statements would add.
func (d *DB) CreateReplica(ctx context.Context, n Node, grown bool) error {
	front, errFront := d.pool(d.Name(), clickhouse.Native, n.Addr())
	local, errLocal := d.pool(d.Name()+localSuffix, clickhouse.Native, n.Addr())
	if err := errors.Join(errFront, errLocal); err != nil {
		return err
	}
	if err := errors.Join(front.create(ctx), local.create(ctx)); err != nil {
		return err
	}
	for _, s := range slices.Concat(migrations...) {
		if stages := s.growth(); grown && s.verb == createTable && len(stages) > 0 {
			s = stages[len(stages)-1]
		}
		err := s.run(ctx, site{Node: n, cluster: d.cluster.name, database: d.Name()}, front, local)
		const tooFewLiveReplicas = 285
		if readOnly := behind(err) || code(err) == tooFewLiveReplicas; err != nil && (!readOnly || s.verb == createTable) {
			return fmt.Errorf("%.200s: %w", s.sql, err)
		}
	}
	return nil
}
