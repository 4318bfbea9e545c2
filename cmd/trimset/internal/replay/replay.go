// Package replay reads the file of real answers that the stand-in model gives in place of its own.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/bench/mock"
)

const maxCells = 20_000_000

// Read reads a CSV file with a column for each option or level index, or
// p for the probability of yes, and perhaps a label column with the truth.
// Columns that are mostly not probabilities, such as remarks, are passed over.
func Read(file io.Reader) (*mock.Replay, error) {
	table, err := sheet.Open(file, sheet.Options{Expected: []string{"label", "p"}})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	r := mock.Replay{Columns: map[string]*mock.Column{}, Fold: sheet.Fold}
	label, columns := table.Column("label"), make([]mock.Column, len(table.Header()))
	for row, err := range table.Rows() {
		if err != nil {
			return nil, err
		}
		if r.Len()*len(columns) >= maxCells {
			return nil, fmt.Errorf("line %d: a replay holds at most %d cells", row.Line, maxCells)
		}
		r.Labels = append(r.Labels, sheet.Fold(row.Text(label)))
		for i := range columns {
			add(&columns[i], row, i)
		}
	}

	usable, cause := false, errors.New("the file needs a header with p or the options, and rows under it")
	for i, name := range table.Header() {
		switch c := &columns[i]; {
		case i == label || name == "" || r.Len() == 0:
			continue
		case c.Err == nil:
			usable = true
		case 2*len(c.Values) >= r.Len():
			return nil, c.Err
		default:
			cause = c.Err
		}
		r.Columns[sheet.Fold(name)] = &columns[i]
	}
	if !usable {
		return nil, fmt.Errorf("found no probabilities: %w", cause)
	}
	return &r, nil
}

func add(c *mock.Column, row sheet.Row, index int) {
	p, err := row.Number(index)
	if err == nil && (p < 0 || p > 1) {
		err = row.Errorf(index, "%v is not a probability from 0 to 1", p)
	}
	if err == nil {
		c.Values = append(c.Values, p)
	}
	c.Err = cmp.Or(c.Err, err)
}
