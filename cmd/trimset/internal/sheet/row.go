package sheet

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"trimset.dev/trimset/wire"
)

// A Row is one record under the header. It stays valid as reading goes on.
type Row struct {
	Line  int // where the row begins in the file, from 1
	cells []string
	sheet *Reader
}

// Text returns a cell without its padding. A short row, and the column -1
// that Reader.Column gives for an unknown name, read as empty.
func (r Row) Text(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

var (
	decimal = regexp.MustCompile(`^([-+]?(?:\d+[.,]?\d*|[.,]\d+))(?:[eE]([-+]?\d{1,3}))?\pZ*(%?)$`)
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}\pZ*%?$`)
)

// Number reads a cell with a decimal point or comma, and perhaps an exponent or
// a percent sign. It refuses 1,234, which could mean two things, except between
// semicolons: spreadsheets use those where the comma is the decimal mark.
func (r Row) Number(column int) (float64, error) {
	if cell := r.Text(column); grouped.MatchString(cell) && (r.sheet.csv == nil || r.sheet.csv.Comma != ';') {
		return 0, r.Errorf(column, "the comma in %q could mark decimals or thousands; use a decimal point", cell)
	}
	return r.decimal(column)
}

// Probability reads a Number from 0 to 1, in which a comma cannot mark thousands.
func (r Row) Probability(column int) (float64, error) {
	n, err := r.decimal(column)
	p := []float64{n}
	if !wire.Rescale(wire.Noul, p) {
		return 0, r.Errorf(column, "%.40q is not a probability; write it as 0.87 or 87%%", r.Text(column))
	}
	return math.Abs(p[0]), err // not -0
}

func (r Row) decimal(column int) (float64, error) {
	cell := r.Text(column)
	m := decimal.FindStringSubmatch(cell)
	switch {
	case cell == "":
		return 0, r.Errorf(column, "the cell is empty, and a number is needed")
	case m == nil:
		return 0, r.Errorf(column, "%.40q is not a number", cell)
	}
	exponent, _ := strconv.Atoi(m[2]) // 0 when there is none
	if m[3] == "%" {
		exponent -= 2 // Dividing by 100 would round a second time.
	}
	n, err := strconv.ParseFloat(strings.Replace(m[1], ",", ".", 1)+"e"+strconv.Itoa(exponent), 64)
	if err != nil {
		return 0, r.Errorf(column, "%.40q is not a number that can be used", cell)
	}
	return n, nil
}

var rounded = regexp.MustCompile(`^\d([.,]\d+[eE]|E)\+\d{2,3}$|^\d[.,]\d+E\d{2}$`)

// Reference reads a cell that identifies something. It refuses one such as
// 1.23E+11, which is what a spreadsheet leaves of a long number.
func (r Row) Reference(column int) (string, error) {
	cell := r.Text(column)
	if rounded.MatchString(cell) {
		return "", r.Errorf(column, "%.40q is a reference that a spreadsheet has rounded; export it again with the column formatted as text", cell)
	}
	// ="007" is how an export keeps a spreadsheet from doing so.
	if text, ok := strings.CutPrefix(cell, `="`); ok && strings.HasSuffix(text, `"`) {
		return text[:len(text)-1], nil
	}
	return cell, nil
}

// Errorf returns an error that begins with the line and the column of a cell.
func (r Row) Errorf(column int, format string, args ...any) error {
	if r.sheet.lines != nil {
		return fmt.Errorf("line %d, member %q: %w", r.Line, r.sheet.header[column], fmt.Errorf(format, args...))
	}
	return fmt.Errorf("line %d, column %d (%q): %w", r.Line, column+1, r.sheet.header[column], fmt.Errorf(format, args...))
}
