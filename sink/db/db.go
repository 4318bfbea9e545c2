package db

import (
	"context"
	"maps"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// sessionSettings are what the package's promises rest on, so they override the DSN's.
var sessionSettings = clickhouse.Settings{
	"async_insert": 0,
	// A replica shows all that any other has acknowledged, or refuses. ClickHouse Cloud
	// has replicas behind one address, with no cluster named. One server ignores it.
	"select_sequential_consistency": 1,
	// Merging a block with itself takes a third of an insert's time, and FINAL does not need it.
	"optimize_on_insert": 0,
	"deduplicate_blocks_in_dependent_materialized_views": 1,
	// An import may span any number of months, and the server's refusal
	// would look like an overload that passes.
	"max_partitions_per_insert_block": 0,
}

// DB is a pool of connections to one database, so table names need no prefix.
// It is safe for concurrent use.
type DB struct {
	driver.Conn
	options clickhouse.Options
	locate  func() string
	cluster *cluster // nil on one server
}

// Open checks dsn and returns a pool that connects when first used.
func Open(dsn string) (*DB, error) { return OpenAt(dsn, nil) }

// OpenAt is Open for a server that may move: each new connection goes to the
// host and port that locate returns.
func OpenAt(dsn string, locate func() string) (*DB, error) {
	options, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	return open(&DB{options: *options, locate: locate})
}

func open(d *DB) (_ *DB, err error) {
	if d.Conn, err = d.connect(d.Name()); err != nil {
		return nil, err
	}
	return d, nil
}

// Name returns that of the database. It is safe between backquotes.
func (d *DB) Name() string { return d.options.Auth.Database }

// Options returns a copy of what the DSN said, for a connection of another kind.
func (d *DB) Options() *clickhouse.Options {
	o := d.options
	o.Settings = maps.Clone(o.Settings)
	if d.locate != nil {
		o.Addr = []string{d.locate()}
	}
	return &o
}

// Ping reports whether the database answers. Unlike the driver's, it notices
// a cancelled context.
func (d *DB) Ping(ctx context.Context) error { return d.Exec(ctx, "SELECT 1") }

// Reach reports whether the server answers, be the database there or not.
func (d *DB) Reach(ctx context.Context) error {
	if err := d.Ping(ctx); err != nil && code(err) != codeUnknownDatabase {
		return err
	}
	return nil
}
