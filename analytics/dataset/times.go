package dataset

import (
	"context"
	"time"

	"trimset.dev/trimset/analytics/dataset/sheet"
)

// A timeline reads a column of times, which every row fills or none does. The
// time of the import would put the others ahead of all their neighbours.
type timeline struct {
	sheet.Dates
	column   int
	required bool
	check    func(time.Time) error
	remedy   string // for a missing time, other than filling it in
}

// findTimes reads the whole column, since the last row may say how to read the first.
func (f *file) findTimes(ctx context.Context, usual string) (err error) {
	t := &f.times
	t.Order, t.Zone, t.required = f.DateOrder, f.Zone, f.TimeColumn != ""
	t.column, err = f.choose("time-column", f.TimeColumn, usual)
	if t.column < 0 {
		return err
	}
	f.use("the time", t.column)
	err = f.survey(ctx, func(row sheet.Row) {
		if !sheet.IsBlank(row.Text(t.column)) {
			t.required = true
			_, _ = t.Read(row, t.column) // A later pass tells its fault.
		}
	})
	if err != nil {
		return err
	}
	return t.Settled()
}

// read returns the zero time if the file has none.
func (t *timeline) read(row sheet.Row) (time.Time, error) {
	switch {
	case !t.required:
		return time.Time{}, nil
	case sheet.IsBlank(row.Text(t.column)):
		return time.Time{}, row.Errorf(t.column, "the date is missing; fill it in, or %s", t.remedy)
	}
	when, err := t.Read(row, t.column)
	if err != nil {
		return when, err
	}
	if err := t.check(when); err != nil {
		return when, row.Errorf(t.column, "%.40q %w", row.Text(t.column), err)
	}
	return when, nil
}
