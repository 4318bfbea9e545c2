package main

import (
	"context"
	"fmt"

	"trimset.dev/trimset/sink/db"
)

type migrateCmd struct {
	storageFlags
	Print bool `help:"Print the SQL and connect to nothing."`
}

func (c *migrateCmd) Run(ctx context.Context) error {
	if c.Print {
		_, err := fmt.Print(db.Script())
		return err
	}
	d, closeDB, err := c.open(ctx, noticeLog())
	if err != nil {
		return err
	}
	defer closeDB()
	if err := d.Migrate(ctx); err != nil {
		return err
	}
	fmt.Println("The schema is up to date.")
	return nil
}
