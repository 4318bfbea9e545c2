package store

import (
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// params are the values of a query's @names.
type params map[string]any

func (p params) args() []any {
	args := make([]any, 0, len(p))
	for name, value := range p {
		args = append(args, clickhouse.Named(name, value))
	}
	return args
}

// micros takes the zero time, and any other before 1970, for 1970.
func micros(t time.Time) int64 { return max(0, t.UnixMicro()) }
