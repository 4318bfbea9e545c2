package db

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// A failover stays with one of a DSN's hosts until that cannot be reached, is
// read-only or lags, and then takes the call to the next. The driver leaves a host
// only if it cannot connect, and does not say which one a failure came from, so
// each host has a pool of its own.
type failover struct {
	driver.Conn // the first host, for the methods that trimset does not use
	hosts       []driver.Conn
	current     atomic.Int64
}

// try calls do with each host at most once, until one is fit to serve.
func (f *failover) try(ctx context.Context, do func(ctx context.Context, host int64) error) error {
	var failures error
	host := f.current.Load()
	for left := len(f.hosts); left > 0; left-- {
		err := do(context.WithValue(ctx, hostsLeftKey{}, left), host)
		if _, unreached := errors.AsType[dialError](err); !unreached && !behind(err) || ctx.Err() != nil {
			return err
		}
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures, host = err, f.leave(host)
	}
	return failures
}

// leave returns the host after one that failed. Calls that fail together move on once.
func (f *failover) leave(host int64) int64 {
	next := (host + 1) % int64(len(f.hosts))
	f.current.CompareAndSwap(host, next)
	return next
}

func (f *failover) Exec(ctx context.Context, query string, args ...any) error {
	return f.try(ctx, func(ctx context.Context, host int64) error { return f.hosts[host].Exec(ctx, query, args...) })
}

func (f *failover) Select(ctx context.Context, dest any, query string, args ...any) error {
	return f.try(ctx, func(ctx context.Context, host int64) error { return f.hosts[host].Select(ctx, dest, query, args...) })
}

func (f *failover) Query(ctx context.Context, query string, args ...any) (driver.Rows, error) {
	rows := &failoverRows{failover: f}
	err := f.try(ctx, func(ctx context.Context, host int64) (err error) {
		rows.host = host
		rows.Rows, err = f.hosts[host].Query(ctx, query, args...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// QueryRow sends the query when the row is scanned, since only then is a failure sure to show.
func (f *failover) QueryRow(ctx context.Context, query string, args ...any) driver.Row {
	return lateRow(func(scan func(driver.Row) error) error {
		return f.try(ctx, func(ctx context.Context, host int64) error { return scan(f.hosts[host].QueryRow(ctx, query, args...)) })
	})
}

func (f *failover) PrepareBatch(ctx context.Context, query string, options ...driver.PrepareBatchOption) (driver.Batch, error) {
	batch := &failoverBatch{failover: f}
	err := f.try(ctx, func(ctx context.Context, host int64) (err error) {
		batch.host = host
		batch.Batch, err = f.hosts[host].PrepareBatch(ctx, query, options...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return batch, nil
}

func (f *failover) ServerVersion() (*driver.ServerVersion, error) {
	return f.hosts[f.current.Load()].ServerVersion()
}

func (f *failover) Close() (err error) {
	for _, host := range f.hosts {
		err = errors.Join(err, host.Close())
	}
	return err
}

// A lateRow runs its query when it is scanned, and has no error before.
type lateRow func(scan func(driver.Row) error) error

func (lateRow) Err() error { return nil }

func (r lateRow) Scan(dest ...any) error {
	return r(func(row driver.Row) error { return row.Scan(dest...) })
}

func (r lateRow) ScanStruct(dest any) error {
	return r(func(row driver.Row) error { return row.ScanStruct(dest) })
}

// note has the next call go elsewhere, after a failure that came too late to try again.
func (f *failover) note(host int64, err error) error {
	if behind(err) {
		f.leave(host)
	}
	return err
}

type failoverRows struct {
	driver.Rows
	failover *failover
	host     int64
}

func (r *failoverRows) Err() error { return r.failover.note(r.host, r.Rows.Err()) }

type failoverBatch struct {
	driver.Batch
	failover *failover
	host     int64
}

func (b *failoverBatch) Send() error { return b.failover.note(b.host, b.Batch.Send()) }
