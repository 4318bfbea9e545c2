package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"trimset.dev/trimset/analytics/dataset/sheet"
)

const (
	faultsInError   = 10
	faultsInReading = 1000
)

// A Fault is why a row is bad. The message names its place.
type Fault struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// errLeftOut is for a row that is not bad, and has nothing to import.
var errLeftOut = errors.New("left out")

// scan passes over a file once. It gathers the rows that read finds bad, and
// calls visit after each of the others. An error from visit ends the pass.
func (f *file) scan(ctx context.Context, read func(sheet.Row) error, visit func() error) error {
	var bad faults
	f.reading.Rows, f.reading.Unlabeled, f.reading.Refusals = 0, 0, 0
	rows, most := 0, cmp.Or(f.MaxRows, MaxRows)
	for row, err := range f.sheet.Rows() {
		rows++
		_, confined := errors.AsType[sheet.RowError](err)
		switch {
		case rows > most:
			return fmt.Errorf("the file has more than %d rows; split it", most)
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			err = read(row)
		case !confined:
			return err
		}
		if err == nil {
			f.reading.Rows++
			if err := visit(); err != nil {
				return err
			}
		} else if !errors.Is(err, errLeftOut) {
			bad.add(row.Line, err)
		}
	}
	f.reading.BadRows, f.reading.Faults = bad.count, bad.first
	switch {
	case bad.count == 0, f.SkipBadRows && f.reading.Rows > 0:
		return nil
	case f.reading.Rows == 0:
		return bad.err("")
	}
	return bad.err(f.name("skip-bad-rows") + " leaves out such rows")
}

// faults counts bad rows, and keeps the first of them.
type faults struct {
	count int
	first []Fault
}

func (f *faults) add(line int, err error) {
	f.count++
	if len(f.first) < faultsInReading {
		f.first = append(f.first, Fault{line, err.Error()})
	}
}

// err is for one fault or more.
func (f *faults) err(remedy string) error {
	if remedy != "" {
		remedy = " (" + remedy + ")"
	}
	if f.count == 1 {
		return errors.New(f.first[0].Message + remedy)
	}
	var list strings.Builder
	for _, one := range f.first[:min(f.count, faultsInError)] {
		list.WriteString("\n  " + one.Message)
	}
	if more := f.count - faultsInError; more > 0 {
		fmt.Fprintf(&list, "\n  and %d more", more)
	}
	return fmt.Errorf("%d rows are bad%s:%s", f.count, remedy, &list)
}
