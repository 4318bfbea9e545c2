package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
	"trimset.dev/trimset/sink/engine"
)

// storageFlags say where the data is, for every command that touches it.
type storageFlags struct {
	DataDir string `env:"TRIMSET_DATA_DIR" placeholder:"DIR" help:"Folder of the spool, the snapshot and the embedded database (default: trimset in the user's data folder)."`
	DSN     string `name:"clickhouse-dsn" env:"TRIMSET_CLICKHOUSE_DSN" placeholder:"DSN" help:"ClickHouse server to use in place of the embedded one."`
	Cluster string `name:"clickhouse-cluster" env:"TRIMSET_CLICKHOUSE_CLUSTER" placeholder:"NAME" help:"Cluster of that server to shard the tables over."`
	Engine  string `env:"TRIMSET_ENGINE" placeholder:"FILE" help:"Path of libchdb.so (default: fetched once through npm)."`

	chosen bool // a folder or a server was named
}

// AfterApply is kong's hook, so DataDir is set by the time a command runs.
func (f *storageFlags) AfterApply() (err error) {
	if f.Cluster != "" && f.DSN == "" {
		return errors.New("TRIMSET_CLICKHOUSE_CLUSTER: it needs TRIMSET_CLICKHOUSE_DSN, for a server of the cluster's first shard")
	}
	f.chosen = f.DataDir != "" || f.DSN != ""
	f.DataDir, err = filepath.Abs(cmp.Or(f.DataDir, filepath.Join(xdg.DataHome, "trimset")))
	return err
}

// open returns the database of a short command once its server answers, and a
// function that closes it. The schema may not be there yet.
func (f *storageFlags) open(ctx context.Context, log *zap.Logger) (*db.DB, func(), error) {
	if f.DSN == "" {
		e, leave, err := engine.Borrow(ctx, f.engineConfig(log))
		if err != nil {
			return nil, nil, err
		}
		return openEmbedded(e, leave)
	}
	d, closeDB, err := f.openServer()
	if err != nil {
		return nil, nil, err
	}
	if err := d.Reach(ctx); err != nil {
		closeDB()
		return nil, nil, fmt.Errorf("reach the server in TRIMSET_CLICKHOUSE_DSN: %w", err)
	}
	return d, closeDB, nil
}

// withDB calls use with the database open, once its schema is known to be current.
func (f *storageFlags) withDB(ctx context.Context, log *zap.Logger, use func(*db.DB) error) error {
	d, closeDB, err := f.open(ctx, log)
	if err != nil {
		return err
	}
	defer closeDB()
	if err := d.CheckSchema(ctx); err != nil {
		return err
	}
	return use(d)
}

// supervise is open for a gateway, which must not wait for its database. The
// embedded engine outlives ctx, and is kept running until it is closed.
func (f *storageFlags) supervise(ctx context.Context, ballast *disk.Ballast, log *zap.Logger) (*db.DB, func(), error) {
	if f.DSN != "" {
		return f.openServer()
	}
	config := f.engineConfig(log)
	config.Ballast = ballast
	e, err := engine.Start(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	return openEmbedded(e, e.Close)
}

func (f *storageFlags) engineDir() string { return filepath.Join(f.DataDir, "engine") }

func (f *storageFlags) embeddedAccess() (engine.Access, error) {
	access, err := engine.ReadAccess(f.engineDir())
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s has no database yet: run trimset serve, or set TRIMSET_DATA_DIR", f.DataDir)
	}
	return access, err
}

func (f *storageFlags) engineConfig(log *zap.Logger) engine.Config {
	return engine.Config{Dir: f.engineDir(), Library: f.Engine, Log: log}
}

func (f *storageFlags) openServer() (*db.DB, func(), error) {
	d, err := db.OpenCluster(f.DSN, f.Cluster)
	if errors.Is(err, db.ErrDSN) {
		err = fmt.Errorf("TRIMSET_CLICKHOUSE_DSN: %w", err)
	}
	if err != nil {
		return nil, nil, err
	}
	return d, func() { d.Close() }, nil
}

func openEmbedded(e *engine.Engine, stop func()) (*db.DB, func(), error) {
	d, err := db.OpenAt(e.Access().DSN(db.DefaultName), func() string { return e.Access().NativeAddr() })
	if err != nil {
		stop()
		return nil, nil, err
	}
	return d, func() { d.Close(); stop() }, nil
}

// noticeLog tells the user of a short command why it is taking long.
func noticeLog() *zap.Logger {
	plain := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", EncodeDuration: zapcore.StringDurationEncoder})
	return zap.New(zapcore.NewCore(plain, zapcore.Lock(os.Stderr), zap.InfoLevel))
}
