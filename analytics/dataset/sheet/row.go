package sheet

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Row is one record under the header. It stays valid as reading goes on.
type Row struct {
	Line   int // where the row begins in the file, from 1, in the sheet's Unit
	cells  []string
	object string
	sheet  *Sheet
}

// Object returns the whole row as JSON, or "" if the file is not JSON.
func (r Row) Object() string { return r.object }

// Blanks are what R, Python, databases and spreadsheets write for no value.
var Blanks = []string{"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "null", "NULL", `\N`}

// IsBlank reports whether text is one of Blanks.
func IsBlank(text string) bool { return len(text) <= len("None") && slices.Contains(Blanks, text) }

// Nested returns the list or object in a cell as JSON, or nil. It may be written as Python prints it.
func (r Row) Nested(column int) []byte {
	if cell := r.Text(column); cell != "" && (cell[0] == '{' || cell[0] == '[') {
		if text, ok := asJSON([]byte(cell)); ok {
			return text
		}
	}
	return nil
}

// Text returns a cell without its padding. A short row, and the column -1
// that Sheet.Column gives for an unknown name, read as empty.
func (r Row) Text(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

var (
	decimal = regexp.MustCompile(`^([-+]?(?:\d+[.,]?\d*|[.,]\d+))(?:[eE]([-+]?\d{1,3}))?\pZ*(%?)$`)
	// thousands has a whole part and a fraction whose marks leave no doubt: 1,250.5, 1.250,5 or 1 250.
	thousands = regexp.MustCompile(`^(?:(\d{1,3}(?:,\d{3})+)(\.\d+)|(\d{1,3}(?:\.\d{3})+)(,\d+)|(\d{1,3}(?:[\pZ'’]\d{3})+)([.,]\d+)?)$`)
	notDigit  = regexp.MustCompile(`\D`)
	grouped   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}\pZ*%?$`)
)

// Number reads a cell with a decimal point or comma, and perhaps an exponent or
// a percent sign. It refuses 1,234, which could mean two things, except between
// semicolons: spreadsheets use those where the comma is the decimal mark.
func (r Row) Number(column int) (float64, error) {
	cell := r.Text(column)
	if strings.Contains(cell, ",") && grouped.MatchString(cell) && !r.sheet.HasSemicolons() {
		return 0, r.Errorf(column, "the comma in %q could mark decimals or thousands; use a decimal point", cell)
	}
	if m := thousands.FindStringSubmatch(cell); m != nil {
		if n, ok := ParseDecimal(notDigit.ReplaceAllString(m[1]+m[3]+m[5], "") + m[2] + m[4] + m[6]); ok {
			return n, nil
		}
	}
	return r.Decimal(column)
}

// Decimal reads a Number in which a comma cannot mark thousands, such as a probability.
func (r Row) Decimal(column int) (float64, error) {
	cell := r.Text(column)
	n, ok := ParseDecimal(cell)
	switch {
	case cell == "":
		return 0, r.Errorf(column, "the cell is empty, and a number is needed")
	case !ok:
		return 0, r.Errorf(column, "%.40q is not a number", cell)
	}
	return n, nil
}

// ParseDecimal is Row.Decimal for a text.
func ParseDecimal(text string) (float64, bool) {
	if n, ok := shortDecimal(text); ok {
		return n, true
	}
	if isPlain(text) {
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			return n, true
		}
	}
	m := decimal.FindStringSubmatch(strings.ReplaceAll(text, "\u2212", "-"))
	if m == nil {
		return 0, false
	}
	exponent, _ := strconv.Atoi(m[2]) // 0 when there is none
	if m[3] == "%" {
		exponent -= 2 // Dividing by 100 would round a second time.
	}
	n, err := strconv.ParseFloat(strings.Replace(m[1], ",", ".", 1)+"e"+strconv.Itoa(exponent), 64)
	if err != nil {
		return 0, false
	}
	return n, true
}

// shortDecimal reads a digit, a point and up to 14 more. A float64 holds both the
// digits and their scale exactly, so one division rounds as ParseFloat would.
func shortDecimal(text string) (float64, bool) {
	if len(text) < 3 || len(text) > 16 || text[1] != '.' {
		return 0, false
	}
	var digits uint64
	for i, c := range []byte(text) {
		if c-'0' <= 9 {
			digits = 10*digits + uint64(c-'0')
		} else if i != 1 {
			return 0, false
		}
	}
	return float64(digits) / math.Pow10(len(text)-2), true
}

// isPlain rules out what else ParseFloat takes, such as NaN and hexadecimals.
func isPlain(text string) bool {
	for _, c := range []byte(text) {
		if (c < '0' || c > '9') && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return false
		}
	}
	return true
}

var rounded = regexp.MustCompile(`^\d([.,]\d+[eE]|E)\+\d{2,3}$|^\d[.,]\d+E\d{2}$`)

// Reference reads a cell that identifies something. It refuses one such as
// 1.23E+11, which is what a spreadsheet leaves of a long number.
func (r Row) Reference(column int) (string, error) {
	cell := r.Text(column)
	if cell != "" && cell[0] <= '9' && rounded.MatchString(cell) {
		return "", r.Errorf(column, "%.40q is a reference that a spreadsheet has rounded; export it again with the column formatted as text", cell)
	}
	// ="007" is how an export keeps a spreadsheet from doing so.
	if text, ok := strings.CutPrefix(cell, `="`); ok && strings.HasSuffix(text, `"`) {
		return text[:len(text)-1], nil
	}
	return cell, nil
}

// Errorf returns an error that begins with the line and the column of a cell. The column -1 is the whole row.
func (r Row) Errorf(column int, format string, args ...any) error {
	s, err := r.sheet, fmt.Errorf(format, args...)
	switch {
	case column < 0:
		return fmt.Errorf("%s %d: %w", s.unit, r.Line, err)
	case s.members:
		return fmt.Errorf("%s %d, member %.40q: %w", s.unit, r.Line, s.header[column], err)
	}
	return fmt.Errorf("%s %d, column %d (%.40q): %w", s.unit, r.Line, column+1, s.header[column], err)
}
