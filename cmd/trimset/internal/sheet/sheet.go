// Package sheet reads CSV files as spreadsheets and people save them, and JSON
// lines, a row at a time and in bounded memory.
//
// It takes UTF-8, and UTF-16 with a byte order mark; commas, semicolons, tabs
// or bars, with or without Excel's "sep=" line; titles above the header; empty
// rows; and padding around cells. An error names its line, and its column
// when it has one.
package sheet

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

const (
	sampleBytes = 64 << 10 // the header has to lie within these
	maxRowBytes = 1 << 20
)

var errLongRow = errors.New("a row is longer than 1 MiB; look for a quote that is never closed")

// A rowError leaves the rows after it readable.
type rowError struct{ error }

// A Reader reads the rows under a file's header. It is for one goroutine.
type Reader struct {
	csv    *csv.Reader
	lines  *bufio.Scanner    // in place of csv, for JSON lines
	budget *io.LimitedReader // what the current row may still read
	line   int               // where the last record began
	header []string
	stated []string // the members of the first of JSON lines
}

// NewReader reads r as far as its header. That is the first row which has one
// of the expected column names, or else the first that fills the table's width.
// The columns of JSON lines are the expected names, whatever members a line has.
func NewReader(r io.Reader, expected ...string) (*Reader, error) {
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), sampleBytes)
	sample, err := text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.IndexByte(sample, 0) >= 0 {
		return nil, errors.New("this is not CSV text; save it as CSV UTF-8")
	}
	var source io.Reader = text
	if !bytes.Contains(sample, []byte("\n")) { // Excel for Mac ends lines with CR alone.
		sample = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
		source = transform.NewReader(text, runes.Map(lineFeedForReturn))
	}
	if jsonArray.Match(sample) {
		return nil, errors.New("this is one JSON array; put each object on a line of its own, as `jq -c '.[]'` does")
	}
	if jsonObject.Match(sample) {
		return newLinesReader(source, sample, expected), nil
	}
	found, ok := findLayout(sample, expected)
	if !ok {
		return nil, errors.New("found no header row; the first row should name the columns")
	}

	s := &Reader{budget: &io.LimitedReader{R: source}}
	s.csv = newCSV(s.budget, found.separator)
	s.csv.LazyQuotes = true // A title is free text.
	for s.line < found.line {
		if s.header, err = s.record(); err != nil {
			return nil, err
		}
	}
	s.csv.LazyQuotes = false
	for i, name := range s.header {
		if name != "" && s.Column(name) != i {
			return nil, fmt.Errorf("line %d, column %d: a second column is named %q", s.line, i+1, name)
		}
	}
	return s, nil
}

func lineFeedForReturn(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma = separator
	c.FieldsPerRecord = -1
	c.TrimLeadingSpace = separator != '\t' // It would swallow empty cells.
	return c
}

// Header returns the names of the columns. A column may have none.
func (s *Reader) Header() []string { return s.header }

// Stated returns the names that the file itself gives: its header, or the
// members of the first of its JSON lines.
func (s *Reader) Stated() []string {
	if s.lines != nil {
		return s.stated
	}
	return s.header
}

// Column returns the index of the column with that name, or -1.
func (s *Reader) Column(name string) int {
	key := Fold(name)
	return slices.IndexFunc(s.header, func(h string) bool { return Fold(h) == key })
}

// Fold returns the form in which names are compared: without regard to letter
// case, padding, Unicode composition, or spaces and hyphens for underscores.
func Fold(name string) string {
	return wordJoiner.Replace(strings.ToLower(norm.NFC.String(strings.TrimSpace(name))))
}

var wordJoiner = strings.NewReplacer(" ", "_", "\u00a0", "_", "-", "_")

// Rows yields the rows that are not empty. It goes on after an error only if
// it can tell where the next row begins.
func (s *Reader) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for {
			cells, err := s.record()
			_, confined := errors.AsType[rowError](err)
			lost := err != nil && !confined
			switch {
			case errors.Is(err, io.EOF):
				return
			case err == nil && len(cells) > len(s.header):
				err = fmt.Errorf("line %d, column %d: the header has only %d columns; quote cells that contain %q",
					s.line, len(cells), len(s.header), s.csv.Comma)
			case err == nil && len(cells) == 0:
				continue
			}
			if !yield(Row{Line: s.line, cells: cells, sheet: s}, err) || lost {
				return
			}
		}
	}
}

func (s *Reader) record() ([]string, error) {
	if s.lines != nil {
		return s.object()
	}
	s.budget.N = maxRowBytes
	cells, err := s.csv.Read()
	if s.budget.N == 0 {
		return nil, fmt.Errorf("after line %d: %w", s.line, errLongRow)
	}
	if err != nil {
		return nil, err
	}
	s.line, _ = s.csv.FieldPos(0)
	if i := slices.IndexFunc(cells, func(c string) bool { return !utf8.ValidString(c) }); i >= 0 {
		return nil, fmt.Errorf("line %d, column %d: the text is not UTF-8; save the file as CSV UTF-8", s.line, i+1)
	}
	return trim(cells), nil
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
