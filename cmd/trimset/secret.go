package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/spool"
	"trimset.dev/trimset/sink/tombstone"
)

type secretCmd struct {
	Change secretChangeCmd `cmd:"" help:"Make TRIMSET_SECRET the one that the database's gateways must have."`
}

type secretChangeCmd struct {
	storageFlags
	Force bool `help:"Do so though the spool may hold deleted rows, as when the old secret is lost."`
}

func (c *secretChangeCmd) Run(ctx context.Context) error {
	next, err := findSecret(c.DataDir)
	if err != nil {
		return err
	}
	if next == "" || c.DSN != "" && os.Getenv("TRIMSET_SECRET") == "" {
		return errors.New("TRIMSET_SECRET: set it to the new secret")
	}
	err = c.withDB(ctx, noticeLog(), func(d *db.DB) error {
		if err := c.checkSpool(ctx, d, next); err != nil {
			return err
		}
		return secret.Change(ctx, d, next)
	})
	if err != nil {
		return err
	}
	fmt.Println("The secret is changed. Restart every gateway with it, once its spool is empty: the new secret does not recognise earlier deletions.")
	return nil
}

// checkSpool fails if the spool may hold rows of a deleted reference or session, which the next secret would let in.
func (c *secretChangeCmd) checkSpool(ctx context.Context, d *db.DB, next string) error {
	if c.Force {
		return nil
	}
	if _, err := secret.Check(ctx, d, next); !errors.Is(err, secret.ErrRefused) {
		return err
	}
	dir := filepath.Join(c.DataDir, "spool")
	segments, err := spool.Written(dir)
	if err != nil || len(segments) == 0 {
		return err
	}
	if err := tombstone.NewGuard(d, next).CheckSecret(ctx); !errors.Is(err, tombstone.ErrSecret) {
		return err
	}
	return fmt.Errorf("the spool holds records, and only the old secret can tell which of them were deleted: "+
		"stop the gateway, and run trimset spool drain %s with that secret; if it is lost, add --force", dir)
}

// findSecret returns TRIMSET_SECRET, or else that of the first data folder that has one, or else "".
func findSecret(dataDirs ...string) (string, error) {
	if secret := os.Getenv("TRIMSET_SECRET"); secret != "" {
		return secret, nil
	}
	for _, dir := range dataDirs {
		if text, err := os.ReadFile(filepath.Join(dir, "secret")); !errors.Is(err, fs.ErrNotExist) {
			return strings.TrimSpace(string(text)), err
		}
	}
	return "", nil
}
