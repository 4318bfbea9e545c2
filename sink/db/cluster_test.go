package db_test

import (
	"errors"
	"testing"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

func openCluster(t *testing.T, dsn, name string) *db.DB {
	t.Helper()
	d, err := db.OpenCluster(dsn, name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}

// laterMigration gives another column to a view that has a Distributed front.
const laterMigration = `-- Placement: beside decision_rows.
CREATE VIEW IF NOT EXISTS shard_outcomes AS SELECT outcome_key FROM outcome_rows;
-- Placement: beside decision_rows.
CREATE OR REPLACE VIEW shard_outcomes AS SELECT outcome_key, batch_id AS batch FROM outcome_rows`

func TestAClusterIsMigratedByManyAndRefusesAnotherLayout(t *testing.T) {
	chtest.Long(t)
	shards := chtest.StartCluster(t, 2)
	d := openCluster(t, shards[0].DSN(), chtest.ClusterName)
	shards[1].Kill()
	if err := d.Migrate(t.Context()); err == nil || !errors.Is(d.CheckSchema(t.Context()), db.ErrNoSchema) {
		t.Fatalf("with a shard down it migrates: %v", err)
	}
	shards[1].Restart()
	db.AddMigration(t, laterMigration)
	var gateways errgroup.Group
	for range 4 {
		d := openCluster(t, shards[0].DSN(), chtest.ClusterName)
		gateways.Go(func() error { return d.Migrate(t.Context()) })
	}
	if err := gateways.Wait(); err != nil {
		t.Fatal(err)
	}
	exec(t, d, "INSERT INTO outcome_rows (outcome_key, batch_id) SELECT toString(number), generateUUIDv4(number) FROM numbers(100)")
	if n := one[uint64](t, d, "SELECT uniqExact(batch) FROM shard_outcomes"); n != 100 {
		t.Errorf("a replaced view shows %d of the 100 values of an added column", n)
	}

	exec(t, d, "INSERT INTO decision_rows (ts, decision_id) SELECT now(), generateUUIDv7(number) FROM numbers(1000)")
	parts, err := d.Shards(t.Context())
	if err != nil || len(parts) != 2 || one[uint64](t, d, "SELECT count() FROM decisions") != 1000 {
		t.Fatalf("it has the shards %v, %v, or has lost rows", parts, err)
	}
	if own := one[uint64](t, parts[1], "SELECT count() FROM decision_rows"); own < 400 || own > 600 {
		t.Errorf("the second shard has %d of 1,000 rows", own)
	}

	for name, wrong := range map[string]*db.DB{
		"no cluster":       openCluster(t, shards[0].DSN(), ""),
		"an unknown one":   openCluster(t, shards[0].Access().DSN("other"), "unknown"),
		"the second shard": openCluster(t, shards[1].DSN(), chtest.ClusterName),
	} {
		if err := wrong.Migrate(t.Context()); !errors.Is(err, db.ErrCluster) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	shards[1].Kill()
	if err := openCluster(t, shards[0].DSN(), chtest.ClusterName).Migrate(t.Context()); err != nil {
		t.Errorf("a gateway cannot start while a shard is down: %v", err)
	}
}
