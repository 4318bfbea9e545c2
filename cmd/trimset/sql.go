package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
	"trimset.dev/trimset/sink/query"
)

type sqlCmd struct {
	storageFlags
	Query  string `arg:"" optional:"" help:"One statement, such as 'SELECT count() FROM decisions'."`
	Format string `placeholder:"F" help:"A ClickHouse output format, such as CSVWithNames, JSONEachRow or Parquet (default: a table on a terminal, else tab-separated)."`
	Login  bool   `help:"Print the analyst's login to the embedded database."`
}

func (c *sqlCmd) Run(ctx context.Context) error {
	if c.Login == (strings.TrimSpace(c.Query) != "") {
		return errors.New("give either a query, such as 'SELECT count() FROM decisions', or --login")
	}
	if c.Login {
		return c.printLogin()
	}
	if _, err := c.embeddedAccess(); c.DSN == "" && err != nil {
		return err // or a mistyped folder would answer that nothing was ever stored
	}
	d, closeDB, err := c.open(ctx, noticeLog())
	if err != nil {
		return err
	}
	defer closeDB()
	if c.Format == "" {
		c.Format = query.Plain
		if term.IsTerminal(int(os.Stdout.Fd())) {
			c.Format = query.Table
		}
	}
	return query.Run(ctx, d, os.Stdout, c.Query, c.Format)
}

func (c *sqlCmd) printLogin() error {
	if c.DSN != "" {
		return errors.New("--login is for the embedded database: on the server in TRIMSET_CLICKHOUSE_DSN, create an analyst as docs/storage.md shows")
	}
	access, err := c.embeddedAccess()
	if err != nil {
		return err
	}
	_, err = fmt.Printf("Host:        %s\nNative port: %d\nHTTP port:   %d\nDatabase:    %s\nUser:        %s\nPassword:    %s\nBrowser:     http://%s/play\n",
		engine.Host, access.NativePort, access.HTTPPort, db.DefaultName, engine.Analyst, access.AnalystPassword, access.HTTPAddr())
	return err
}
