// Package transfer takes whole tables out of a database and puts them into another,
// in ClickHouse's own format. Every stored column travels, so rows keep the times at
// which they were stored and documents their versions.
package transfer

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/query"
)

const (
	format    = "Native"
	documents = "documents"
)

// A Conn reads and writes the tables of one database, over HTTP.
type Conn struct {
	db   *db.DB
	http driver.Conn
}

// Open returns a Conn to the database of d.
func Open(ctx context.Context, d *db.DB) (*Conn, error) {
	conn, err := query.OpenHTTP(ctx, d)
	return &Conn{d, conn}, err
}

// Close leaves the DB open.
func (c *Conn) Close() { _ = c.http.Close() }

type table struct {
	Name string `ch:"name"`
	// Refilled is for a table with nothing but what a materialized view copies from the rows of another.
	Refilled bool `ch:"refilled"`
}

func (c *Conn) tables(ctx context.Context) (all []table, err error) {
	err = c.db.Select(ctx, &all, `
		SELECT name, toBool(engine = 'ReplacingMergeTree' AND name IN (
			SELECT extract(create_table_query, ' TO \\S+\\.(\\w+)') FROM system.tables
			WHERE database = currentDatabase() AND engine = 'MaterializedView')) AS refilled
		FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND name != 'schema_versions'
		ORDER BY name`)
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	return all, nil
}

// Tables returns those of an unsharded database from which all others fill themselves.
// Read in this order while rows arrive, no document or rollup speaks of rows that are missing.
func (c *Conn) Tables(ctx context.Context) ([]string, error) {
	all, err := c.tables(ctx)
	var summaries, rest []string
	for _, t := range all {
		switch {
		case t.Refilled, t.Name == documents:
		case db.IsPerShard(t.Name):
			summaries = append(summaries, t.Name)
		default:
			rest = append(rest, t.Name)
		}
	}
	return slices.Concat([]string{documents}, summaries, rest), err
}

// Read streams a table.
func (c *Conn) Read(ctx context.Context, table string) (io.ReadCloser, error) {
	return c.read(ctx, table, "true")
}

func (c *Conn) read(ctx context.Context, table, condition string) (io.ReadCloser, error) {
	statement := "SELECT * FROM `" + table + "` WHERE " + condition
	if table == documents { // Block numbers do not travel, so neither may the rows that lost a swap by theirs.
		statement += " ORDER BY kind, project_id, id, version, _block_number LIMIT 1 BY kind, project_id, id, version"
	}
	// This leaves a connection in the pool. The driver could not make one under the settings below.
	if err := c.http.Ping(ctx); err != nil {
		return nil, fmt.Errorf("read %s: %w", table, err)
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"asterisk_include_materialized_columns": 1, "max_threads": 2,
		"client_protocol_version": 0, // With the driver's, blocks have a header that an insert cannot read.
	}))
	rows, err := c.http.QueryFormat(ctx, format, statement)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", table, err)
	}
	return rows, nil
}

// Write adds to a table what Read gave. After an error some of the rows may be there.
func (c *Conn) Write(ctx context.Context, table string, rows io.Reader) error {
	buffered := bufio.NewReader(rows)
	if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read %s: %w", table, err)
	}
	// Unless it is named, a materialized column is computed anew.
	var columns string
	err := c.db.QueryRow(ctx, `SELECT arrayStringConcat(groupArray(name), ', ') FROM system.columns
		WHERE database = currentDatabase() AND table = ? AND default_kind != 'ALIAS'`, table).Scan(&columns)
	if err != nil {
		return fmt.Errorf("list the columns of %s: %w", table, err)
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"insert_allow_materialized_columns": 1, "async_insert": 0, "max_partitions_per_insert_block": 0,
		// By their content, the rows of a second try would be dropped as repeats of those that were cleared away.
		"insert_deduplication_token": rand.Text(), "deduplicate_blocks_in_dependent_materialized_views": 1,
	}))
	if err := c.http.InsertFormat(ctx, format, "INSERT INTO `"+table+"` ("+columns+")", buffered); err != nil {
		return fmt.Errorf("write %s: %w", table, err)
	}
	return nil
}

func (c *Conn) copyTo(ctx context.Context, to *Conn, table, condition string) error {
	rows, err := c.read(ctx, table, condition)
	if err != nil {
		return err
	}
	defer rows.Close()
	return to.Write(ctx, table, rows)
}

// CatchUp gives a restored database what must not go back in time: the audit log,
// and the definitions of questions, which a running gateway does not send again.
func (c *Conn) CatchUp(ctx context.Context, restored *Conn) error {
	var last time.Time
	if err := restored.db.QueryRow(ctx, "SELECT max(at) FROM audit_entries").Scan(&last); err != nil {
		return fmt.Errorf("find the end of the audit log: %w", err)
	}
	return errors.Join(c.copyTo(ctx, restored, "audit_entries", "at > "+db.Instant(last)), c.copyTo(ctx, restored, "question_rows", "true"))
}

// CopyTraffic gives a restored database the calls, reports and outcomes that were stored from some time on.
// It leaves out the rows of batches, since a part of a file is no fair sample of it.
func (c *Conn) CopyTraffic(ctx context.Context, restored *Conn, from time.Time) error {
	since := " >= " + db.Instant(from)
	decisions := fmt.Sprintf("seniority <= bitNot(toUInt64(%d)) AND toString(request_id) NOT IN (SELECT id FROM documents WHERE kind = 'batch')", from.UnixMicro())
	for table, condition := range map[string]string{
		"decision_rows":    decisions,
		"raw_states":       "request_id IN (SELECT request_id FROM decision_rows WHERE " + decisions + ")",
		"action_rows":      "received_at" + since,
		"outcome_rows":     "empty(batch_id) AND received_at" + since,
		"failed_call_rows": "ts" + since,
		"upstream_counts":  "ts" + since,
	} {
		if err := c.copyTo(ctx, restored, table, condition); err != nil {
			return err
		}
	}
	return nil
}

// A Tally sums up the decisions, each once.
type Tally struct {
	Decisions uint64
	storedAt  uint64 // a checksum
}

// Tally reads every decision.
func (c *Conn) Tally(ctx context.Context) (t Tally, err error) {
	if err := c.db.QueryRow(ctx, "SELECT count(), sum(seniority) FROM decision_rows FINAL").Scan(&t.Decisions, &t.storedAt); err != nil {
		return t, fmt.Errorf("count the decisions: %w", err)
	}
	return t, nil
}
