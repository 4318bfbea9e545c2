// Package chtest gives tests real ClickHouse: a database of their own on an
// engine that the test binary shares, or a whole engine to freeze and kill.
package chtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
)

var (
	shared    = func() (*engine.Engine, error) { return nil, errors.New("TestMain must call chtest.Main") }
	databases atomic.Int64

	// With TRIMSET_TEST_SHARDED set, DB gives a database on a cluster of two engines.
	sharded = os.Getenv("TRIMSET_TEST_SHARDED") != ""
)

// Main runs the tests and exits. Call it from TestMain. The shared engine
// starts when a test first asks for it.
func Main(m *testing.M) {
	var engines []*engine.Engine
	var dir string
	shared = sync.OnceValues(func() (_ *engine.Engine, err error) {
		if dir, err = os.MkdirTemp("", "chtest"); err != nil {
			return nil, err
		}
		shards := 1
		if sharded {
			shards = 2
		}
		if engines, err = startShards(dir, shards); err != nil {
			return nil, err
		}
		return engines[0], nil
	})
	code := m.Run()
	for _, e := range engines {
		e.Close()
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// DSN names a new database on the shared engine. Migrate creates it.
func DSN(tb testing.TB) string {
	tb.Helper()
	e, err := shared()
	if err != nil {
		tb.Fatal(err)
	}
	return e.Access().DSN(fmt.Sprintf("test_%d", databases.Add(1)))
}

// DB returns an empty, migrated database on the shared engine.
func DB(tb testing.TB) *db.DB {
	tb.Helper()
	if sharded {
		return migrated(tb, DSN(tb), ClusterName)
	}
	if pool.on {
		return reused(tb)
	}
	return migrated(tb, DSN(tb), "")
}

func migrated(tb testing.TB, dsn, cluster string) *db.DB {
	tb.Helper()
	d, err := db.OpenCluster(dsn, cluster)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { d.Close() })
	if err := d.Migrate(tb.Context()); err != nil {
		tb.Fatal(err)
	}
	return d
}

func start(dir string) (*engine.Engine, error) {
	e, err := engine.Start(context.Background(), engine.Config{Dir: dir, Library: os.Getenv("TRIMSET_ENGINE"), Log: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := e.Wait(ctx); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}
