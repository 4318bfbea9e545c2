// Package query runs an operator's read-only SQL and streams the result in any
// of ClickHouse's output formats.
package query

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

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
	options.Settings["output_format_pretty_color"] = 0
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Ping(ctx); err != nil {
		return fmt.Errorf("reach the HTTP interface at %s (set TRIMSET_CLICKHOUSE_DSN to its http:// or https:// address): %w",
			options.Addr[0], oneLine(err))
	}
	result, err := conn.QueryFormat(ctx, format, statement)
	if err != nil && strings.Contains(err.Error(), "QueryFormat argument") { // the driver has no sentinel for it
		return errors.New("leave out the FORMAT clause and use --format")
	}
	if err != nil {
		return oneLine(err)
	}
	defer result.Close()
	if format == Table {
		err = copyPrintable(w, result)
	} else {
		_, err = io.Copy(w, result)
	}
	return oneLine(err)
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
