package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"trimset.dev/trimset/cmd/trimset/internal/backup"
	"trimset.dev/trimset/sink/engine"
)

type backupCmd struct {
	storageFlags
	File string `arg:"" type:"path" help:"The file to make."`
}

func (c *backupCmd) Run(ctx context.Context) error {
	folder, err := c.folder()
	if err != nil {
		return err
	}
	if _, err := c.embeddedAccess(); err != nil && !engine.HasTables(c.engineDir()) {
		return err
	}
	if _, err := os.Lstat(c.File); err == nil {
		return fmt.Errorf("%s exists: name a new file", c.File)
	}
	hasSecret, err := backup.Write(ctx, folder, c.File)
	if err != nil {
		return err
	}
	if hasSecret {
		fmt.Printf("Wrote %s. It holds the secret, so keep it private.\n", c.File)
	} else {
		fmt.Printf("Wrote %s. A restore also needs TRIMSET_SECRET, which is not in it.\n", c.File)
	}
	return nil
}

type restoreCmd struct {
	storageFlags
	File    string `arg:"" type:"existingfile" help:"A file from trimset backup."`
	Replace bool   `help:"Replace the folder's database, and lose what it has recorded since the backup."`
}

func (c *restoreCmd) Run(ctx context.Context) error {
	folder, err := c.folder()
	if err != nil {
		return err
	}
	if engine.HasTables(c.engineDir()) && !c.Replace {
		return fmt.Errorf("%s has a database: add --replace to take it back to the backup, but for its keys, deletions and withdrawals", c.DataDir)
	}
	unlock, err := lockDataDir(c.DataDir)
	serving := errors.Is(err, errInUse)
	if err == nil {
		defer unlock()
	} else if !serving {
		return fmt.Errorf("TRIMSET_DATA_DIR: %w", err)
	}
	result, err := backup.Restore(ctx, folder, c.File, serving)
	if err != nil {
		return err
	}
	fmt.Printf("Restored the backup of %s. Decisions: %d.\n", result.MadeAt.Format(time.RFC3339), result.Decisions)
	return nil
}

func (f *storageFlags) folder() (backup.Folder, error) {
	if f.DSN != "" {
		return backup.Folder{}, errors.New("TRIMSET_CLICKHOUSE_DSN: this command is for the embedded database; a server has BACKUP and RESTORE of its own")
	}
	return backup.Folder{Dir: f.DataDir, Library: f.Engine, Secret: os.Getenv("TRIMSET_SECRET"), Log: noticeLog()}, checkOwner(f.DataDir)
}

// checkOwner keeps root from leaving files in a data folder that its gateway could not open.
func checkOwner(dir string) error {
	if info, err := os.Stat(dir); err == nil && os.Geteuid() == 0 {
		if owner := info.Sys().(*syscall.Stat_t).Uid; owner != 0 {
			return fmt.Errorf("%s belongs to user %d: run this as that user", dir, owner)
		}
	}
	return nil
}
