package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"trimset.dev/trimset/cmd/trimset/internal/sheet"
	"trimset.dev/trimset/wire"
)

const maxFaults = 10

// scan passes over a file once. It gathers the rows that read finds bad, and
// yields the others. An error from yield ends the pass.
func scan[R any](ctx context.Context, s *sheet.Reader, times *timeline, yield func(R) error, read func(sheet.Row) (R, error)) error {
	var bad, undated faults
	rows := 0
	for cells, err := range s.Rows() {
		rows++
		if rows > maxRows {
			return fmt.Errorf("the file has more than %d rows; split it", maxRows)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		var r R
		times.gap = nil
		if err == nil {
			r, err = read(cells)
		}
		if err != nil {
			bad.add(cells.Line, err)
			continue
		}
		if times.gap != nil {
			undated.add(cells.Line, times.gap)
		}
		if err := yield(r); err != nil {
			return err
		}
	}
	// The time of the import would put such rows ahead of all their neighbours.
	if times.required {
		bad.merge(undated)
	}
	switch {
	case rows == 0:
		return errors.New("the file has no rows under its header")
	case bad.count > 0:
		return bad.err()
	}
	return times.Settled()
}

// faults counts bad rows, and keeps the first few.
type faults struct {
	count int
	first []fault
}

type fault struct {
	line int
	err  error
}

func (f *faults) add(line int, err error) {
	f.count++
	if len(f.first) < maxFaults {
		f.first = append(f.first, fault{line, err})
	}
}

func (f *faults) merge(other faults) {
	f.count, f.first = f.count+other.count, append(f.first, other.first...)
	slices.SortStableFunc(f.first, func(a, b fault) int { return a.line - b.line })
	f.first = f.first[:min(len(f.first), maxFaults)]
}

func (f *faults) err() error {
	switch f.count {
	case 0:
		return nil
	case 1:
		return f.first[0].err
	}
	var list strings.Builder
	for _, one := range f.first {
		fmt.Fprintf(&list, "\n  %v", one.err)
	}
	if more := f.count - len(f.first); more > 0 {
		fmt.Fprintf(&list, "\n  and %d more", more)
	}
	return fmt.Errorf("%d rows are bad:%s", f.count, &list)
}

func unsent(err error) error { return fmt.Errorf("nothing was sent: %w", err) }

// A timeline reads a column of times, which every row fills or none does.
type timeline struct {
	sheet.Dates
	check    func(time.Time) error
	remedy   string // for a missing time, other than filling it in
	required bool   // from the start, or once a row has a time
	gap      error  // about the current row, if it has no time
}

// read returns the zero time for an empty cell.
func (t *timeline) read(cells sheet.Row, column int) (time.Time, error) {
	if cells.Text(column) == "" {
		if column >= 0 {
			t.gap = cells.Errorf(column, "the date is missing; fill it in, or %s", t.remedy)
		}
		return time.Time{}, nil
	}
	t.required = true
	when, err := t.Read(cells, column)
	if err != nil || t.Settled() != nil { // Until then the time may be a guess.
		return when, err
	}
	if err := t.check(when); err != nil {
		return when, cells.Errorf(column, "%.40q %w", cells.Text(column), err)
	}
	return when, nil
}

func reference(cells sheet.Row, column int) (string, error) {
	ref, err := cells.Reference(column)
	if utf8.RuneCountInString(ref) > wire.MaxRefLen {
		return "", cells.Errorf(column, "a reference has at most %d characters", wire.MaxRefLen)
	}
	return ref, err
}
