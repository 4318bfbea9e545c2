package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
	"trimset.dev/trimset/sink/transfer"
)

// moveCmd takes the data folder as its source, and the DSN as its destination.
type moveCmd struct {
	storageFlags
}

func (c *moveCmd) Run(ctx context.Context) error {
	switch {
	case c.DSN == "":
		return errors.New("TRIMSET_CLICKHOUSE_DSN: set it to the server to move to")
	case !engine.HasTables(c.engineDir()):
		return fmt.Errorf("%s has no embedded database: set TRIMSET_DATA_DIR", c.DataDir)
	}
	if err := checkOwner(c.DataDir); err != nil {
		return err
	}
	unlock, err := lockDataDir(c.DataDir)
	if errors.Is(err, errInUse) {
		return errors.New("stop the gateway first, so that nothing is recorded behind the move")
	} else if err != nil {
		return err
	}
	defer unlock()

	switch decisions, err := c.copy(ctx); {
	case errors.Is(err, transfer.ErrMoved): // The folder may have recorded more since.
		fmt.Printf("This folder was moved to that database before, so nothing was copied. Remove %s, which deletions do not reach.\n", c.engineDir())
	case err != nil:
		return err
	default:
		fmt.Printf("Moved. Decisions: %d.\n", decisions)
		if err := c.discard(ctx); err != nil {
			return fmt.Errorf("the move is done, but remove %s yourself, which deletions do not reach: %w", c.engineDir(), err)
		}
	}
	with := "the same TRIMSET_SECRET"
	if os.Getenv("TRIMSET_SECRET") == "" {
		with = "TRIMSET_SECRET_FILE=" + filepath.Join(c.DataDir, "secret")
	}
	fmt.Printf("Start the gateway with this TRIMSET_CLICKHOUSE_DSN and %s.\n", with)
	return nil
}

// copy fills the server's database, and returns the number of decisions once all are known to have arrived.
func (c *moveCmd) copy(ctx context.Context) (decisions uint64, err error) {
	server, closeServer, err := c.open(ctx, noticeLog())
	if err != nil {
		return 0, err
	}
	defer closeServer()
	embedded, closeEmbedded, err := (&storageFlags{DataDir: c.DataDir, Engine: c.Engine}).open(ctx, noticeLog())
	if err != nil {
		return 0, err
	}
	defer closeEmbedded()
	if err := c.settle(ctx, embedded); err != nil {
		return 0, err
	}
	if err := server.Migrate(ctx); err != nil {
		return 0, err
	}
	return copyDatabase(ctx, embedded, server)
}

// discard removes the embedded tables, which no later deletion or retention would reach.
func (c *moveCmd) discard(ctx context.Context) error {
	seizure, err := engine.Seize(ctx, c.engineDir())
	if err != nil {
		return err
	}
	defer seizure.Release()
	return seizure.Discard()
}

// settle brings the embedded database up to date, with its schema, its secret and the spool.
func (c *moveCmd) settle(ctx context.Context, embedded *db.DB) error {
	key, err := findSecret(c.DataDir)
	if err != nil {
		return err
	}
	if key == "" {
		return errors.New("TRIMSET_SECRET: set it to the gateway's")
	}
	if err := embedded.Migrate(ctx); err != nil {
		return err
	}
	if err := secret.Claim(ctx, embedded, key); err != nil {
		return err
	}
	if dir, err := sink.Find(filepath.Join(c.DataDir, "spool")); err == nil {
		return (&spoolDrainCmd{storageFlags: c.storageFlags, Timeout: time.Hour}).drain(ctx, embedded, dir, noticeLog())
	}
	return nil
}

func copyDatabase(ctx context.Context, embedded, server *db.DB) (decisions uint64, err error) {
	projects, err := project.List(ctx, embedded)
	if err != nil {
		return 0, err
	}
	if len(projects) == 0 {
		return 0, errors.New("the embedded database has no project, so there is nothing to move")
	}
	from, err := transfer.Open(ctx, embedded)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	to, err := transfer.Open(ctx, server)
	if err != nil {
		return 0, err
	}
	defer to.Close()
	checkUnused := func() error {
		theirs, err := project.List(ctx, server)
		if len(theirs) > 0 {
			return errors.New("TRIMSET_CLICKHOUSE_DSN: that database has projects of its own; name a new one")
		}
		return err
	}
	oldest := projects[len(projects)-1]
	return transfer.Move(ctx, from, to, oldest.ID, checkUnused, func(table string) { fmt.Println("Copying", table) })
}
