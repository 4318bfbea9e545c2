package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"trimset.dev/trimset/cmd/trimset/internal/client"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
	"trimset.dev/trimset/sink/query"
)

const defaultURL = "http://127.0.0.1:8800"

type sqlCmd struct {
	storageFlags
	Query  string `arg:"" optional:"" help:"One statement, such as 'SELECT count() FROM decisions'. The default is standard input."`
	File   string `short:"f" placeholder:"FILE" help:"Read the statement from a file."`
	Format string `placeholder:"F" help:"A ClickHouse output format, such as CSVWithNames, JSONEachRow or Parquet (default: a table on a terminal, else tab-separated)."`
	URL    string `placeholder:"URL" help:"Ask this gateway, with the key in TRIMSET_KEY. TRIMSET_URL does the same unless a data folder or a DSN is set."`
	Login  bool   `help:"Print the analyst's login to the embedded database."`
}

func (c *sqlCmd) Run(ctx context.Context) error {
	if c.Login && c.Query+c.File == "" {
		return c.printLogin()
	}
	statement, err := c.statement()
	if err != nil {
		return err
	}
	if c.Format == "" {
		c.Format = query.Plain
		if term.IsTerminal(int(os.Stdout.Fd())) {
			c.Format = query.Table
		}
	}
	_, noDatabase := c.embeddedAccess()
	address, key := os.Getenv("TRIMSET_URL"), strings.TrimSpace(os.Getenv("TRIMSET_KEY"))
	if c.URL != "" || !c.chosen && (key != "" && address != "" || key+address != "" && noDatabase != nil) {
		return c.askGateway(ctx, cmp.Or(c.URL, address, defaultURL), key, statement)
	}
	if c.DSN == "" && noDatabase != nil && !engine.HasTables(c.engineDir()) {
		return noDatabase // or a mistyped folder would answer that nothing was ever stored
	}
	d, closeDB, err := c.open(ctx, noticeLog())
	if err != nil {
		return err
	}
	defer closeDB()
	return query.Run(ctx, d, os.Stdout, statement, c.Format)
}

func (c *sqlCmd) askGateway(ctx context.Context, address, key, statement string) error {
	api, err := client.New(address, key)
	if err != nil {
		return err
	}
	return query.RunAt(ctx, api.URL(), key, os.Stdout, statement, c.Format)
}

func (c *sqlCmd) statement() (string, error) {
	usage := errors.New("give either a query, such as 'SELECT count() FROM decisions', or --file, or --login")
	var source io.Reader = strings.NewReader(c.Query)
	switch given := c.Query + c.File; {
	case c.Login, c.Query != "" && c.File != "":
		return "", usage
	case given == "-", given == "" && !term.IsTerminal(int(os.Stdin.Fd())):
		source = os.Stdin
	case c.File != "":
		file, err := os.Open(c.File)
		if err != nil {
			return "", err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(source, query.MaxStatementBytes+1))
	statement := strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF"))
	switch {
	case err != nil:
		return "", fmt.Errorf("read the query: %w", err)
	case len(text) > query.MaxStatementBytes:
		return "", errors.New(query.ErrTooLong.Message)
	case statement == "":
		return "", usage
	}
	return statement, nil
}

func (c *sqlCmd) printLogin() error {
	if c.DSN != "" {
		return errors.New("--login is for the embedded database: for the server in TRIMSET_CLICKHOUSE_DSN, use /sql with a read key, as docs/guides/sql.md shows")
	}
	access, err := c.embeddedAccess()
	if err != nil {
		return err
	}
	_, err = fmt.Printf("Host:        %s\nNative port: %d\nHTTP port:   %d\nDatabase:    %s\nUser:        %s\nPassword:    %s\nBrowser:     http://%s/play\n",
		engine.Host, access.NativePort, access.HTTPPort, db.DefaultName, engine.Analyst, access.AnalystPassword, access.HTTPAddr())
	return err
}
