package db

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/uuid"
)

const (
	// mutationTimeout replaces the driver's five minutes, which a large table outlasts.
	mutationTimeout = 6 * time.Hour
	partsPoll       = time.Second
	maxLongQuery    = 16 << 20
)

// Instant returns t as a SQL expression, to the microsecond.
func Instant(t time.Time) string {
	return fmt.Sprintf("fromUnixTimestamp64Micro(toInt64(%d), 'UTC')", t.UnixMicro())
}

// Literal returns text as a SQL string, for a statement that cannot have bound values.
func Literal(text string) string {
	var literal strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&literal, `\x%02x`, b)
	}
	return "'" + literal.String() + "'"
}

// WithLongQuery returns a context for a query of up to 16 MiB.
func WithLongQuery(ctx context.Context) context.Context {
	return clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_query_size": maxLongQuery}))
}

// Purge rewrites a table without the rows that meet a condition, and reports
// whether there were any. If there are none it only reads. The server keeps the
// condition in a file, so it must hold nothing that is to be forgotten.
//
// Each shard runs the condition by itself and without this pool's settings. So a
// subquery names its table as Table does, and one within another follows GLOBAL IN.
func (d *DB) Purge(ctx context.Context, table, condition string) (found bool, err error) {
	if found, err = d.mutate(ctx, table, "DELETE", condition); err != nil {
		return false, fmt.Errorf("delete from %s: %w", table, err)
	}
	return found, nil
}

// Rewrite is Purge for an assignment, such as "a = b + 1", to the rows that meet the condition.
func (d *DB) Rewrite(ctx context.Context, table, assignment, condition string, args ...any) error {
	if _, err := d.mutate(ctx, table, "UPDATE "+assignment, condition, args...); err != nil {
		return fmt.Errorf("update %s: %w", table, err)
	}
	return nil
}

func (d *DB) mutate(ctx context.Context, table, action, condition string, args ...any) (found bool, err error) {
	ctx, cancel := context.WithTimeout(WithLongQuery(ctx), mutationTimeout)
	defer cancel()
	var holders []*DB
	err = d.QueryRow(ctx, "SELECT toBool(count()) FROM (SELECT 1 FROM "+table+" WHERE "+condition+" LIMIT 1)", args...).Scan(&found)
	if err == nil && found {
		holders = []*DB{d}
		if sharded[table] {
			holders, err = d.Shards(ctx)
		}
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"mutations_sync": 2, "max_query_size": maxLongQuery}))
	for _, holder := range holders {
		err = errors.Join(err, holder.Exec(ctx, "ALTER TABLE "+table+" "+action+" WHERE "+condition, args...))
	}
	return found, err
}

// Table returns the name under which any shard finds all of a table's rows.
func (d *DB) Table(name string) string { return "`" + d.Name() + "`." + name }

// AwaitRemoval returns once the parts of these sharded tables that have been replaced
// so far, by a merge or a Purge, have left every server's disk.
func (d *DB) AwaitRemoval(ctx context.Context, tables []string) error {
	replicas, err := d.Replicas(ctx)
	for _, replica := range replicas {
		if err := replica.awaitRemoval(ctx, tables); err != nil {
			return err
		}
	}
	return err
}

func (d *DB) awaitRemoval(ctx context.Context, tables []string) error {
	awaited, err := d.replacedParts(ctx, tables)
	for err == nil && len(awaited) > 0 {
		// Left to itself, the server looks for them only every 30 to 300 seconds.
		for _, table := range tables {
			if !slices.ContainsFunc(awaited, func(part string) bool { return strings.HasPrefix(part, table+"/") }) {
				continue
			}
			if err := d.Exec(ctx, "SYSTEM START CLEANUP "+table); err != nil {
				return fmt.Errorf("remove the replaced parts of %s: %w", table, err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(partsPoll):
		}
		var left []string
		left, err = d.replacedParts(ctx, tables)
		awaited = slices.DeleteFunc(awaited, func(part string) bool {
			_, found := slices.BinarySearch(left, part)
			return !found
		})
	}
	return err
}

func (d *DB) replacedParts(ctx context.Context, tables []string) (parts []string, err error) {
	// Only a query that names _state is shown the parts that are being removed.
	err = d.QueryRow(ctx, `
		SELECT arraySort(groupArray(concat(table, '/', name))) FROM system.parts
		WHERE database = currentDatabase() AND table IN (?) AND _state NOT IN ('Active', 'PreActive')`, tables).Scan(&parts)
	if err != nil {
		return nil, fmt.Errorf("list replaced parts: %w", err)
	}
	return parts, nil
}

// A version stays for far longer after it is superseded than a swap may take.
// Were it gone sooner, a stalled rival could write it anew and think it had won.
const (
	swapTimeout    = time.Minute
	keepSuperseded = time.Hour
)

// Prune removes the versions of documents that were superseded over an hour ago.
func (d *DB) Prune(ctx context.Context) error {
	var now time.Time // by the clock that written_at is from
	if err := d.QueryRow(ctx, "SELECT now64(6)").Scan(&now); err != nil {
		return fmt.Errorf("prune documents: %w", err)
	}
	_, err := d.Purge(ctx, "documents", `(kind, project_id, id, version) IN (
		SELECT kind, project_id, id, arrayJoin(arrayPopBack(arraySort(groupUniqArray(version))))
		FROM documents WHERE written_at < `+Instant(now.Add(-keepSuperseded))+` GROUP BY kind, project_id, id)`)
	return err
}

// Expire removes a project's documents of one kind that were written before a
// time. It is for kinds that are written once, under ids that are never reused.
func (d *DB) Expire(ctx context.Context, kind string, project uuid.UUID, before time.Time) error {
	_, err := d.Purge(ctx, "documents",
		fmt.Sprintf("kind = unhex('%x') AND project_id = '%s' AND written_at < %s", kind, project, Instant(before)))
	return err
}

// LargestPart returns the bytes of the largest part on the server's disk. To delete from it takes as many again.
func (d *DB) LargestPart(ctx context.Context) (size int64, err error) {
	err = d.QueryRow(ctx, "SELECT toInt64(max(bytes_on_disk)) FROM system.parts WHERE database = currentDatabase() AND active").Scan(&size)
	if err != nil {
		return 0, fmt.Errorf("find the largest part: %w", err)
	}
	return size, nil
}
