package main

import (
	"context"
	"errors"
	"fmt"

	"trimset.dev/trimset/sink/db"
)

type migrateCmd struct {
	storageFlags
	Print bool `help:"Print the SQL and connect to nothing."`
}

func (c *migrateCmd) Run(ctx context.Context) error {
	if c.Print && c.Cluster != "" {
		return errors.New("--print is for one server: on a cluster each node gets SQL of its own")
	}
	if c.Print {
		_, err := fmt.Print(db.Script())
		return err
	}
	d, closeDB, err := c.open(ctx, noticeLog())
	if err != nil {
		return err
	}
	defer closeDB()
	if err := d.MigrateNodes(ctx); err != nil {
		return err
	}
	fmt.Println("The schema is up to date.")
	return nil
}
