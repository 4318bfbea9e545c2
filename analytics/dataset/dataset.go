// Package dataset reads a user's file of past answers, late labels or examples, as
// the tools of analysts write it.
//
// It works out from the names and the values which column holds what, and says
// so in a [Reading]. Where the file can be read in two ways, it fails with the
// setting that decides. It has no flags, prints nothing and calls no server.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"trimset.dev/trimset/analytics/dataset/sheet"
)

// MaxRows is the most that a file may have.
const MaxRows = 20_000_000

// Settings are what the user can say of any kind of file. Each is optional.
type Settings struct {
	Names    sheet.Names // of the settings, for messages
	Encoding string

	LabelColumn, TimeColumn, RefColumn string
	IgnoreColumns                      []string

	Positive  string   // the word that means yes
	Options   []string // in the order by which the file numbers them
	CountFrom *int     // the index of the first option: 0 or 1

	DateOrder sheet.Order
	Zone      *time.Location

	SkipBadRows bool

	MaxRows  int   // in place of the constant
	MaxBytes int64 // as in sheet.Options
}

// A Reading says how a file was read. Its counts are those of the last pass.
type Reading struct {
	Format     string   `json:"format"`
	Columns    []Use    `json:"columns"`
	PassedOver []string `json:"passed_over"`
	Doubts     []string `json:"-"` // sentences on what the user should check

	Rows      int      `json:"-"` // that were good
	Unlabeled int      `json:"-"`
	Refusals  int      `json:"refusals"` // which are left out
	Accuracy  *float64 `json:"accuracy"` // of the likeliest answer; nil with no labelled answers

	BadRows int     `json:"bad_rows"`
	Faults  []Fault `json:"faults"` // of the first bad rows
}

// A Use is what some columns were read as.
type Use struct {
	Names []string `json:"names"`
	As    string   `json:"as"`
}

// A file is what the kinds have in common.
type file struct {
	Settings
	sheet   *sheet.Sheet
	sample  []sheet.Row // the first rows that can be read
	taken   []bool      // by column: it has a use, or must have none
	reading Reading
	times   timeline

	floatIDs []int // the columns of ids that are integers, of which some are written as floats
}

const (
	sampleRows  = 1000
	sampleCells = 4 << 20 // bytes
)

func open(r io.Reader, s Settings, expected ...string) (*file, error) {
	expected = slices.Concat(expected, []string{s.LabelColumn, s.TimeColumn, s.RefColumn, "external_ref"}, truthNames)
	table, err := sheet.Open(r, sheet.Options{
		Encoding: s.Encoding, MaxBytes: s.MaxBytes, Names: s.Names, Expected: slices.DeleteFunc(expected, func(name string) bool { return name == "" }),
	})
	if err != nil {
		return nil, err
	}
	f := &file{Settings: s, sheet: table, taken: make([]bool, len(table.Header())), reading: Reading{Format: table.Format}}
	for i, name := range table.Header() {
		f.taken[i] = name == "" || holds(s.IgnoreColumns, name)
	}
	if err := f.drawSample(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *file) drawSample() error {
	var bad faults
	size := 0
	for row, err := range f.sheet.Rows() {
		if _, confined := errors.AsType[sheet.RowError](err); err != nil && !confined {
			return err
		} else if err != nil {
			bad.add(row.Line, err)
			continue
		}
		f.sample = append(f.sample, row)
		for i := range f.taken {
			size += len(row.Text(i)) + 1
		}
		if len(f.sample) == sampleRows || size > sampleCells {
			break
		}
	}
	switch {
	case len(f.sample) > 0:
		return nil
	case bad.count > 0:
		return bad.err("")
	}
	return errors.New("the file has no rows under its header")
}

// Close removes the copy of the file.
func (f *file) Close() { f.sheet.Close() }

// Unit is what the Line of a row counts: "line" or "row".
func (f *file) Unit() string { return f.sheet.Unit() }

// Reading says how the file is read, and what the last pass found.
func (f *file) Reading() Reading {
	r := f.reading
	r.PassedOver, r.Faults = []string{}, append([]Fault{}, r.Faults...)
	for i, name := range f.sheet.Header() {
		if !f.taken[i] || holds(f.IgnoreColumns, name) {
			r.PassedOver = append(r.PassedOver, name)
		}
	}
	return r
}

func (f *file) name(s sheet.Setting) string { return f.Names.Of(s) }

func (f *file) doubt(format string, args ...any) {
	f.reading.Doubts = append(f.reading.Doubts, fmt.Sprintf(format, args...))
}

// use notes what some columns are read as.
func (f *file) use(as string, columns ...int) {
	for _, column := range columns {
		f.taken[column] = true
	}
	f.reading.Columns = append(f.reading.Columns, Use{f.headings(columns), as})
}

func (f *file) heading(column int) string { return f.sheet.Header()[column] }

func (f *file) headings(columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = f.heading(column)
	}
	return names
}

// free returns the columns that have no use yet.
func (f *file) free() (columns []int) {
	for i, taken := range f.taken {
		if !taken {
			columns = append(columns, i)
		}
	}
	return columns
}

// named returns the free columns that have some names, in the order of those.
func (f *file) named(names ...string) (columns []int) {
	for _, name := range names {
		if i := f.sheet.Column(name); i >= 0 && !f.taken[i] && !slices.Contains(columns, i) {
			columns = append(columns, i)
		}
	}
	return columns
}

// choose takes the column that a setting has chosen, or else the first with a usual name. It returns -1 for none.
func (f *file) choose(setting sheet.Setting, chosen string, usual ...string) (int, error) {
	column := f.sheet.Column(chosen)
	if found := f.named(usual...); chosen == "" && len(found) > 0 {
		column = found[0]
	}
	if column >= 0 {
		f.taken[column] = true
	} else if chosen != "" {
		return -1, f.missing(chosen, setting)
	}
	return column, nil
}

// A missingError is for a column that the file lacks.
type missingError struct{ error }

func (f *file) missing(name string, setting sheet.Setting) error {
	return missingError{fmt.Errorf("no column is named %.40q among %.40q; name it with %s", name, few(f.sheet.Header()), f.name(setting))}
}

// few returns as many names as a message has room for.
func few(names []string) []string { return names[:min(len(names), 20)] }

func holds(names []string, name string) bool { return indexOf(names, name) >= 0 }

// indexOf finds a name as it is written, or else in another letter case or the like.
func indexOf(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 || len(names) == 0 {
		return i
	}
	name = sheet.Fold(name)
	return slices.IndexFunc(names, func(n string) bool { return sheet.Fold(n) == name })
}

// survey visits every row that can be read. The faults of the others are for scan to tell.
func (f *file) survey(ctx context.Context, visit func(sheet.Row)) error {
	for row, err := range f.sheet.Rows() {
		if _, confined := errors.AsType[sheet.RowError](err); err != nil && !confined {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			visit(row)
		}
	}
	return nil
}
