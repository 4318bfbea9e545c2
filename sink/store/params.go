package store

import (
	"time"

	"trimset.dev/trimset/sink/db"
)

// params are the values of a query's @names.
type params map[string]any

func (p params) args() []any { return db.Named(p) }

// micros takes the zero time, and any other before 1970, for 1970.
func micros(t time.Time) int64 { return max(0, t.UnixMicro()) }

// endOfTime is the start of the year 2200, in microseconds.
const endOfTime = 7258118400e6

// microsOr returns t within the years that ClickHouse can compare, or unbounded for nil.
func microsOr(t *time.Time, unbounded int64) int64 {
	if t == nil {
		return unbounded
	}
	return min(max(t.UnixMicro(), 0), endOfTime)
}
