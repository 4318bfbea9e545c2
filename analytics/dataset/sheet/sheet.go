// Package sheet reads a table from a file as people and their tools save it, a
// row at a time, in bounded memory and as often as asked.
//
// It takes CSV, JSON lines, a JSON array and Parquet, each plain or in gzip. An
// error names its line, and its column when it has one.
package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	sampleBytes = 64 << 10 // the header has to lie within these
	maxRowBytes = 1 << 20
	maxColumns  = 10_000
)

// A Setting is something that the user can say of a file, such as "encoding".
// Messages name the one that would help.
type Setting string

// Names spells each Setting as its user knows it: as a flag, or as a field of a form.
type Names func(Setting) string

// Of returns the name of s. With no Names, that is s itself.
func (n Names) Of(s Setting) string {
	if n == nil {
		return string(s)
	}
	return n(s)
}

// Options are what the file cannot say of itself.
type Options struct {
	Encoding string // as the WHATWG names it; empty for UTF-8. A byte order mark overrules it
	// Expected are names that the header may have. It is the first row of CSV
	// with one of them, or else the first that fills the table's width.
	Expected []string
	Names    Names
	MaxBytes int64 // of the file once it is unpacked; 0 for 4 GiB
}

// A RowError is a fault that leaves the rows after it readable.
type RowError struct{ error }

// A format reads the records of one kind of file. It numbers them, and leaves out none.
type format interface {
	records() iter.Seq2[Row, error]
}

// A Sheet is a private copy of a file, so that every pass reads the same bytes, even from a pipe.
type Sheet struct {
	Names  Names
	Format string // in words, such as "JSON lines"

	file    *os.File
	size    int64
	format  format
	header  []string
	columns map[string]int // by folded name
	unit    string         // what a Row's Line counts
	members bool           // the columns are members of objects, and have no order
}

// Open copies r to the temporary folder and finds its columns.
func Open(r io.Reader, o Options) (*Sheet, error) {
	s := &Sheet{Names: o.Names, columns: map[string]int{}, unit: "line"}
	if err := s.keep(r, o.Encoding, cmp.Or(o.MaxBytes, maxFileBytes)); err != nil {
		return nil, err
	}
	if err := s.recognise(o.Expected); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close removes the copy.
func (s *Sheet) Close() { s.file.Close() }

func (s *Sheet) content() *io.SectionReader { return io.NewSectionReader(s.file, 0, s.size) }

func (s *Sheet) recognise(expected []string) error {
	sample, err := io.ReadAll(io.LimitReader(s.content(), sampleBytes))
	switch text := string(sample); {
	case err != nil:
		return err
	case isParquet(sample):
		return s.openParquet()
	case strings.HasPrefix(text, "PK\x03\x04"):
		return errors.New("this is a workbook or a zip archive, not CSV text; save the table as CSV UTF-8")
	case strings.Contains(text, "\x00"):
		return fmt.Errorf("this is not CSV text; save it as CSV UTF-8, or name its encoding with %s", s.Names.Of("encoding"))
	case jsonStart.MatchString(text):
		return s.openJSON(text)
	}
	return s.openCSV(sample, expected)
}

// name sets the header, whose names must differ.
func (s *Sheet) name(header []string) error {
	if len(header) > maxColumns {
		return fmt.Errorf("the file has more than %d columns", maxColumns)
	}
	s.header = header
	for i, name := range header {
		if name == "" {
			continue
		}
		if s.Column(name) >= 0 {
			return fmt.Errorf("column %d: a second column is named %.40q", i+1, name)
		}
		s.columns[Fold(name)] = i
	}
	return nil
}

// Header returns the names of the columns. A column may have none. Those of
// JSON are the members that any of its objects has.
func (s *Sheet) Header() []string { return s.header }

// Column returns the index of the column with that name, or -1.
func (s *Sheet) Column(name string) int {
	if i, ok := s.columns[Fold(name)]; ok {
		return i
	}
	return -1
}

// Unit is what a Row's Line counts: "line", or "row" in a file whose lines say nothing.
func (s *Sheet) Unit() string { return s.unit }

// Fold returns the form in which names are compared: without regard to letter
// case, padding, Unicode composition, or spaces and hyphens for underscores.
func Fold(name string) string {
	return wordJoiner.Replace(strings.ToLower(norm.NFC.String(strings.TrimSpace(name))))
}

var wordJoiner = strings.NewReplacer(" ", "_", "\u00a0", "_", "-", "_")

// Rows passes over the rows that are not empty. It goes on after a RowError, and after no other.
func (s *Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range s.format.records() {
			if err == nil && len(row.cells) == 0 {
				continue
			}
			row.sheet = s
			_, confined := errors.AsType[RowError](err)
			if !yield(row, err) || err != nil && !confined {
				return
			}
		}
	}
}

func (s *Sheet) notUTF8(place string) error {
	return fmt.Errorf("%s: the text is not UTF-8; name its encoding with %s, such as windows-1252", place, s.Names.Of("encoding"))
}

// trim removes the padding of each cell, and the empty cells at the end.
func trim(cells []string) []string {
	width := 0
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
		if cells[i] != "" {
			width = i + 1
		}
	}
	return cells[:width]
}
