package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/tombstone"
)

type spoolCmd struct {
	Drain spoolDrainCmd `cmd:"" help:"Store in ClickHouse all that a spool holds."`
}

type spoolDrainCmd struct {
	storageFlags
	Dir     string        `arg:"" type:"existingdir" help:"A spool, or the data folder that holds it."`
	Timeout time.Duration `default:"10m" help:"How long to keep trying."`
}

func (c *spoolDrainCmd) Run(ctx context.Context) error {
	dir, err := sink.Find(c.Dir)
	if err != nil {
		return err
	}
	// A spool goes to the engine beside it unless another data folder is named.
	var unnamed storageFlags
	if err := unnamed.AfterApply(); err != nil {
		return err
	}
	beside := storageFlags{DataDir: filepath.Dir(dir)}
	if _, err := os.Stat(beside.engineDir()); err == nil && c.DataDir == unnamed.DataDir {
		c.DataDir = beside.DataDir
	}

	log, err := zap.NewProduction(zap.IncreaseLevel(zap.WarnLevel), zap.AddStacktrace(zap.FatalLevel))
	if err != nil {
		return err
	}
	return c.withDB(ctx, log, func(d *db.DB) error { return c.drain(ctx, d, dir, log) })
}

func (c *spoolDrainCmd) drain(ctx context.Context, d *db.DB, dir string, log *zap.Logger) error {
	key, err := findSecret(c.DataDir, filepath.Dir(dir))
	if err != nil {
		return err
	}
	// Only deletions need the secret here. The database's own will do even if they were made under an earlier one.
	if known, err := secret.Check(ctx, d, key); !known || err != nil {
		if err := tombstone.NewGuard(d, key).CheckSecret(ctx); err != nil {
			return err
		}
	}
	// Nothing is recorded, so the size bounds only the file of refused rows.
	s, err := sink.Open(sink.Config{Dir: dir, MaxBytes: 4 << 30, DB: d, Secret: key, Log: log})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	err = errors.Join(s.Drain(ctx), s.Close())
	stats := s.Stats()
	fmt.Printf("Decisions stored: %d. Rows refused: %d. Corrupt records: %d.\n", stats.Stored, stats.Refused, stats.Corrupt)
	return err
}
