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
)

type secretCmd struct {
	Change secretChangeCmd `cmd:"" help:"Make TRIMSET_SECRET the one that the database's gateways must have."`
}

type secretChangeCmd struct {
	storageFlags
}

func (c *secretChangeCmd) Run(ctx context.Context) error {
	next, err := findSecret(c.DataDir)
	if err != nil {
		return err
	}
	if next == "" || c.DSN != "" && os.Getenv("TRIMSET_SECRET") == "" {
		return errors.New("TRIMSET_SECRET: set it to the new secret")
	}
	if err := c.withDB(ctx, noticeLog(), func(d *db.DB) error { return secret.Change(ctx, d, next) }); err != nil {
		return err
	}
	fmt.Println("The secret is changed. Restart every gateway with it.")
	return nil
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
