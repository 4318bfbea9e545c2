package sheet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
	"github.com/parquet-go/parquet-go"
)

// isParquet tells Parquet from a header that begins with the same letters by what follows them.
func isParquet(start []byte) bool {
	return bytes.HasPrefix(start, []byte("PAR1")) && len(start) > 4 && start[4] < ' ' && !bytes.ContainsAny(start[4:5], "\t\r\n")
}

// A parquetFile reads values as the text that CSV would have, and lists and groups as JSON.
type parquetFile struct {
	file   *parquet.File
	fields []*parquet.Column
	index  rangeIndex // the last column, if it has a name
}

// A rangeIndex is an index of evenly spaced numbers, which pandas keeps only in the file's metadata.
type rangeIndex struct {
	Kind, Name        string
	Start, Stop, Step int64
}

// rangeIndexOf returns none if the rows are not those that it was written for, as after another tool has filtered them.
func rangeIndexOf(file *parquet.File) rangeIndex {
	var pandas struct {
		Indexes []rangeIndex `json:"index_columns"`
	}
	text, _ := file.Lookup("pandas")
	if json.Unmarshal([]byte(text), &pandas) != nil || len(pandas.Indexes) != 1 {
		return rangeIndex{}
	}
	i := pandas.Indexes[0]
	if i.Kind != "range" || i.Step == 0 || (i.Stop-i.Start+i.Step-int64(cmp.Compare(i.Step, 0)))/i.Step != file.NumRows() {
		return rangeIndex{}
	}
	return i
}

func (s *Sheet) openParquet() (err error) {
	defer survive(&err)
	file, err := parquet.OpenFile(s.content(), s.size, parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
	if err != nil {
		return damaged(err)
	}
	f := parquetFile{file: file, fields: file.Root().Columns()}
	header := make([]string, len(f.fields))
	for i, field := range f.fields {
		if !strings.HasPrefix(field.Name(), "__index_level_") { // pandas' index, which CSV gives no name either
			header[i] = field.Name()
		}
	}
	if i := rangeIndexOf(file); i.Name != "" && !slices.ContainsFunc(header, func(name string) bool { return Fold(name) == Fold(i.Name) }) {
		f.index, header = i, append(header, i.Name)
	}
	s.format, s.Format, s.unit = f, "Parquet", "row"
	return s.name(header)
}

func damaged(cause any) error { return fmt.Errorf("this Parquet file cannot be read: %v", cause) }

// survive is deferred around the library, which panics on some damage.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}

func (f parquetFile) records() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		line := 0
		for _, group := range f.file.RowGroups() {
			for cells, err := range f.rowsOf(group) {
				if f.index.Name != "" && err == nil {
					cells = append(cells, make([]string, len(f.fields)-len(cells))...)
					cells = append(cells, strconv.FormatInt(f.index.Start+int64(line)*f.index.Step, 10))
				}
				line++
				if !yield(Row{Line: line, cells: cells}, err) {
					return
				}
			}
		}
	}
}

func (f parquetFile) rowsOf(group parquet.RowGroup) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		var rows parquet.Rows
		buffer := make([]parquet.Row, 64)
		next := func() (some [][]string, err error) {
			defer survive(&err)
			if rows == nil {
				rows = group.Rows()
			}
			n, err := rows.ReadRows(buffer)
			for _, row := range buffer[:n] {
				some = append(some, f.cells(row))
			}
			if err != nil && !errors.Is(err, io.EOF) {
				err = damaged(err)
			}
			return some, err
		}
		defer func() {
			if rows != nil {
				rows.Close()
			}
		}()
		for {
			some, err := next()
			for _, cells := range some {
				if !yield(cells, nil) {
					return
				}
			}
			if errors.Is(err, io.EOF) || err != nil && !yield(nil, err) {
				return
			}
		}
	}
}

func (f parquetFile) cells(row parquet.Row) []string {
	var leaves [][]parquet.Value
	row.Range(func(_ int, values []parquet.Value) bool {
		leaves = append(leaves, values)
		return true
	})
	cells := make([]string, len(f.fields))
	for i, field := range f.fields {
		n := leafCount(field)
		if field.Leaf() && !field.Repeated() {
			cells[i] = parquetText(field.Type(), leaves[0][0])
		} else if value := assemble(field, leaves[:n]); value != nil {
			text, _ := json.Marshal(value) // It is made of texts and numbers that have been checked.
			cells[i] = string(text)
		}
		leaves = leaves[n:]
	}
	return trim(cells)
}
