package sheet

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode/utf8"
)

// A csvFile is text with a header, and a separator between cells.
type csvFile struct {
	*Sheet
	layout
}

func (s *Sheet) openCSV(sample []byte, expected []string) error {
	found, ok := findLayout(sample, expected)
	if !ok {
		return errors.New("found no header row; the first row should name the columns")
	}
	f := csvFile{s, found}
	s.format, s.Format = f, "CSV"
	_, header, err := f.start()
	if err != nil {
		return err
	}
	if found.rowNames {
		header = slices.Insert(header, 0, "")
	}
	if err := s.name(header); err != nil {
		return fmt.Errorf("line %d, %w", found.line, err)
	}
	return nil
}

// HasSemicolons reports whether the file is CSV with those between its cells.
func (s *Sheet) HasSemicolons() bool {
	f, isCSV := s.format.(csvFile)
	return isCSV && f.separator == ';'
}

// A csvPass is one reading of a csvFile.
type csvPass struct {
	*Sheet
	csv    *csv.Reader
	budget *io.LimitedReader // what the current row may still read
	line   int               // where the last record began
}

// start reads as far as the header.
func (f csvFile) start() (p *csvPass, header []string, err error) {
	p = &csvPass{Sheet: f.Sheet, budget: &io.LimitedReader{R: bufio.NewReaderSize(f.content(), sampleBytes)}}
	p.csv = newCSV(p.budget, f.separator)
	p.csv.LazyQuotes = true // A title is free text.
	for err == nil && p.line < f.line {
		header, err = p.record()
	}
	p.csv.LazyQuotes = false
	return p, header, err
}

func (f csvFile) records() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		p, _, err := f.start()
		if err != nil {
			yield(Row{}, err)
			return
		}
		for {
			cells, err := p.record()
			if len(cells) > len(f.header) {
				err = RowError{fmt.Errorf("line %d, column %d: the header has only %d columns; quote cells that contain %q", p.line, len(cells), len(f.header), f.separator)}
			}
			if errors.Is(err, io.EOF) || !yield(Row{Line: p.line, cells: cells}, err) {
				return
			}
		}
	}
}

func (p *csvPass) record() ([]string, error) {
	p.budget.N = maxRowBytes
	cells, err := p.csv.Read()
	if p.budget.N == 0 {
		return nil, fmt.Errorf("after line %d: a row is longer than 1 MiB; look for a quote that is never closed", p.line)
	}
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		p.line = syntax.StartLine
		err = fmt.Errorf("line %d, column %d: a quote is out of place; put the cell in quotes, and double those within it", p.line, len(cells)+1)
		if syntax.Line == syntax.StartLine { // Otherwise it may have swallowed rows.
			err = RowError{err}
		}
	}
	if err != nil {
		return nil, err
	}
	p.line, _ = p.csv.FieldPos(0)
	if i := slices.IndexFunc(cells, func(c string) bool { return !utf8.ValidString(c) }); i >= 0 {
		return nil, p.notUTF8(fmt.Sprintf("line %d, column %d", p.line, i+1))
	}
	return trim(cells), nil
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma = separator
	c.FieldsPerRecord = -1
	c.TrimLeadingSpace = separator != '\t' // It would swallow empty cells.
	return c
}
