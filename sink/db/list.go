package db

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/google/uuid"
)

// WithList sends values beside a query, which reads them as "x IN name". Unlike
// a bound list it has no size limit, and the server has nothing to parse.
func WithList[T string | uuid.UUID | uint32 | uint64](ctx context.Context, name string, values []T) context.Context {
	column := ext.Column("value", "String")
	switch any(values).(type) {
	case []uuid.UUID:
		column = ext.Column("value", "UUID")
	case []uint32:
		column = ext.Column("value", "UInt32")
	case []uint64:
		column = ext.Column("value", "UInt64")
	}
	table, err := ext.NewTable(name, column)
	if err == nil {
		_, err = table.Block().Columns[0].Append(values)
	}
	if err != nil {
		panic(err) // the column was chosen to fit the values
	}
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(table))
}

// Named returns the arguments for a query's @names.
func Named(values map[string]any) []any {
	args := make([]any, 0, len(values))
	for name, value := range values {
		args = append(args, clickhouse.Named(name, value))
	}
	return args
}
