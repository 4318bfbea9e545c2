// Package query runs read-only SQL and streams the result in any of ClickHouse's
// output formats: an operator's on the whole database, and through a Reader an
// analyst's on the views of one project.
//
// Four guards keep a project apart. The database's user has grants on the views
// alone. A row policy compares project_id with the start of the query's id, which
// the Reader sets. Every table under the views is filtered by project before a
// query's own conditions run, or the message of one that fails could quote
// another's values. And each SETTINGS clause is checked here, since ClickHouse does
// not hold a subquery's to a user's constraints. A query's statistics count whole
// blocks of up to 2,048 rows, which may hold another project's too.
package query

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"trimset.dev/trimset/sink/db"
)

// Formats for a person and for a program.
const (
	Table = "PrettyCompact"
	Plain = "TabSeparated"
)

// Run writes the result of one statement to w. The server refuses a statement
// that would change anything.
func Run(ctx context.Context, d *db.DB, w io.Writer, statement, format string) error {
	options, err := overHTTP(ctx, d)
	if err != nil {
		return err
	}
	options.Settings["readonly"] = 1 // 2 would allow INSERT INTO FUNCTION
	options.Settings["cancel_http_readonly_queries_on_client_close"] = 1
	return run(ctx, options, "set TRIMSET_CLICKHOUSE_DSN to its http:// or https:// address", w, statement, format)
}

// RunAt is Run through the /sql of the gateway at base.
func RunAt(ctx context.Context, base *url.URL, key string, w io.Writer, statement, format string) error {
	options := &clickhouse.Options{
		Protocol: clickhouse.HTTP, Addr: []string{base.Host}, HttpUrlPath: strings.TrimRight(base.Path, "/") + "/sql",
		Auth: clickhouse.Auth{Password: key}, Settings: clickhouse.Settings{},
		ReadTimeout: 24 * time.Hour, // The gateway has the limit.
	}
	if base.Scheme == "https" {
		options.TLS = new(tls.Config)
	}
	return run(ctx, options, "start `trimset serve` or set TRIMSET_URL", w, statement, format)
}

func run(ctx context.Context, options *clickhouse.Options, advice string, w io.Writer, statement, format string) error {
	options.Settings["output_format_pretty_color"] = 0
	options.Settings["format_csv_null_representation"] = ""
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Ping(ctx); err != nil {
		if _, answered := errors.AsType[*clickhouse.Exception](err); answered {
			return oneLine(err)
		}
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return fmt.Errorf("reach the HTTP interface at %s (%s): %.300s", options.Addr[0], advice, err.Error())
	}
	result, err := conn.QueryFormat(ctx, format, statement)
	if err != nil && strings.Contains(err.Error(), "QueryFormat argument") { // the driver has no sentinel for it
		return errors.New("leave out the FORMAT clause and use --format")
	}
	if err != nil {
		return oneLine(err)
	}
	defer result.Close()
	switch {
	case format == Table:
		err = copyPrintable(w, result)
	case strings.HasPrefix(strings.ToUpper(format), "CSV"):
		_, err = io.Copy(&formulaGuard{w: w}, result)
	default:
		_, err = io.Copy(w, result)
	}
	return oneLine(err)
}

// OpenHTTP returns a connection to the same database that can read and write ClickHouse's formats.
func OpenHTTP(ctx context.Context, d *db.DB) (clickhouse.Conn, error) {
	options, err := overHTTP(ctx, d)
	if err != nil {
		return nil, err
	}
	return clickhouse.Open(options)
}

// overHTTP returns the options for the same server's HTTP interface, since the
// native protocol carries only columns. It never leaves TLS for plain text.
func overHTTP(ctx context.Context, d *db.DB) (*clickhouse.Options, error) {
	options := d.Options()
	if options.Protocol == clickhouse.HTTP {
		return options, nil
	}
	name := "http_port"
	if options.TLS != nil {
		name = "https_port"
	}
	var port uint16
	if err := d.QueryRow(ctx, "SELECT getServerPort(?)", name).Scan(&port); err != nil {
		return nil, fmt.Errorf("ask the server for its %s, which formats results: %w", name, oneLine(err))
	}
	web := &clickhouse.Options{
		Protocol: clickhouse.HTTP, Auth: options.Auth, TLS: options.TLS, Settings: options.Settings,
		DialTimeout: options.DialTimeout, ReadTimeout: options.ReadTimeout,
	}
	for _, addr := range options.Addr {
		host, _, _ := net.SplitHostPort(addr) // db.Open checked it
		web.Addr = append(web.Addr, net.JoinHostPort(host, strconv.Itoa(int(port))))
	}
	return web, nil
}
