// Package db is the connection to ClickHouse, its schema, and the versioned
// documents that stand in for a transactional store.
//
// A call returns when its context ends, even if the server is frozen. An insert
// that returns nil is synced to the server's disk and visible to the next query.
//
// # Binding values
//
// The driver writes each ? argument into the query as a literal. Strings, byte
// slices, UUIDs, numbers and slices of them arrive exactly, quotes, backslashes,
// NULs and invalid UTF-8 included. Beyond that:
//
//   - A time.Time loses its fraction of a second. Bind t.UnixMicro() to
//     fromUnixTimestamp64Micro(?).
//   - A value with a String method is bound as that text.
//   - A bound query may have 256 KiB, which is about 6,000 UUIDs. Send rows with
//     PrepareBatch, and long lists with clickhouse.WithExternalTable.
//   - Query text with a colon between braces is taken for server-side
//     parameters and cannot also have ?. Bind such text too.
//   - Names cannot be bound, and must never come from a user.
package db

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// DefaultName is the database that a DSN without one means.
const DefaultName = "trimset"

// ErrDSN is the error for a malformed DSN. It never quotes the DSN, in which
// a password may then be anywhere.
var ErrDSN = errors.New("not of the form clickhouse://USER:PASSWORD@HOST:PORT/DATABASE")

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

// sessionSettings are what the package's promises rest on, so they override the DSN's.
var sessionSettings = clickhouse.Settings{
	"async_insert": 0,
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

func parseDSN(dsn string) (*clickhouse.Options, error) {
	o, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return nil, fmt.Errorf("%w (check its options, and percent-encode the password)", ErrDSN)
	}
	if u, err := url.Parse(dsn); err == nil && !slices.Contains([]string{"clickhouse", "tcp", "http", "https"}, u.Scheme) {
		return nil, fmt.Errorf("%w (unknown scheme)", ErrDSN)
	}
	for _, addr := range o.Addr {
		if _, _, err := net.SplitHostPort(addr); err != nil && o.Protocol == clickhouse.Native {
			return nil, fmt.Errorf("%w (no port)", ErrDSN)
		}
	}
	if o.Auth.Database == "" {
		o.Auth.Database = DefaultName
	}
	if !plainName.MatchString(o.Auth.Database) {
		return nil, fmt.Errorf("%w (a database's name has only letters, digits, _ and -)", ErrDSN)
	}
	if o.DialTimeout == 0 {
		o.DialTimeout = 10 * time.Second
	}
	return o, nil
}

// connect returns a new pool for database, or for the user's default if that is empty.
func (d *DB) connect(database string) (driver.Conn, error) {
	o := d.Options()
	o.Auth.Database = database
	maps.Copy(o.Settings, sessionSettings)
	if o.Protocol == clickhouse.Native {
		o.DialStrategy = d.dial
	}
	return clickhouse.Open(o)
}

// dial ties a connection to ctx until its handshake is over. The driver does
// not, and a frozen server accepts connections.
func (d *DB) dial(ctx context.Context, id int, shared *clickhouse.Options, handshake clickhouse.Dial) (clickhouse.DialResult, error) {
	o := *shared
	if d.locate != nil {
		o.Addr = []string{d.locate()}
	}
	return clickhouse.DefaultDialStrategy(ctx, id, &o, func(ctx context.Context, addr string, o *clickhouse.Options) (clickhouse.DialResult, error) {
		dial := new(net.Dialer).DialContext
		if o.TLS != nil {
			dial = (&tls.Dialer{Config: o.TLS}).DialContext
		}
		conn, err := dial(ctx, "tcp", addr)
		if err != nil {
			return clickhouse.DialResult{}, err
		}
		o.DialContext = func(context.Context, string) (net.Conn, error) { return conn, nil }
		untie := context.AfterFunc(ctx, func() { conn.Close() })
		result, err := handshake(ctx, addr, o)
		if !untie() {
			err = fmt.Errorf("connect to %s: %w", addr, ctx.Err())
		}
		if err != nil {
			conn.Close()
		}
		return result, err
	})
}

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

// Once returns a context for an insert that a table stores only the first time
// that it sees token. A repeat must have the same rows in the same order.
// A table remembers its last 10,000 inserts.
//
// The server notes a token an instant before it commits the rows. If it dies
// in between, the token is spent and the rows are not there.
func Once(ctx context.Context, token string) context.Context {
	return clickhouse.Context(ctx, clickhouse.WithSettings(once(token)))
}

func once(token string) clickhouse.Settings {
	return clickhouse.Settings{"insert_deduplicate": 1, "insert_deduplication_token": token}
}
