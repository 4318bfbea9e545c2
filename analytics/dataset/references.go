package dataset

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
)

// pandas writes 7001.0 if another id is missing, and R writes 1.2e+07. Six digits before an exponent are what printf rounds to.
var floatID = regexp.MustCompile(`^-?(?:(?:0|[1-9]\d*)[.,]0|[1-9](?:[.,]\d{1,4})?e\+(?:0\d|1[0-4]))$`)

var groupedID = regexp.MustCompile(`^[1-9]\d{0,2}(?:[.,'’\pZ]\d{3})+$`)

// maxExact is where a float stops telling neighbouring integers apart.
const maxExact = 1 << 53

// fromFloat returns the integer that pandas or R wrote as text.
func fromFloat(text string) (id string, exact, ok bool) {
	if !strings.ContainsAny(text, ".,+") || !floatID.MatchString(text) {
		return "", false, false
	}
	n, _ := sheet.ParseDecimal(text)
	id = strconv.FormatFloat(n, 'f', 0, 64)
	// R takes the exponent only where that is shorter, so any other has been rounded.
	return id, -maxExact < n && n < maxExact, !strings.Contains(text, "e") || len(text) < len(id)
}

func isInteger(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return text == "0" || digits != "" && digits[0] != '0' && strings.Trim(digits, "0123456789") == ""
}

// PlainReference returns what a file may mean by a reference that was stored as it was written.
func PlainReference(ref string) string {
	if id, exact, ok := fromFloat(ref); ok && exact {
		return id
	} else if sheet.IsBlank(ref) {
		return ""
	}
	return ref
}

// useAsIDs notes a column of references or sessions. It reads all of one that begins with
// whole numbers, since 1.0 is the id 1 only if no later row has 1.1.
func (f *file) useAsIDs(ctx context.Context, as string, column int) error {
	isFloat := func(r sheet.Row) bool {
		_, _, ok := fromFloat(r.Text(column))
		return ok
	}
	isOther := func(r sheet.Row) bool {
		return !isInteger(r.Text(column)) && !sheet.IsBlank(r.Text(column)) && !isFloat(r)
	}
	var floats bool
	var other *sheet.Row
	if i := slices.IndexFunc(f.sample, isOther); i >= 0 {
		other = &f.sample[i]
	} else if err := f.survey(ctx, func(r sheet.Row) {
		floats = floats || isFloat(r)
		if other == nil && isOther(r) {
			other = new(r)
		}
	}); err != nil {
		return err
	}
	switch {
	case other == nil && floats:
		f.floatIDs, as = append(f.floatIDs, column), as+", as whole numbers"
	case other != nil && f.mostly(isFloat):
		f.doubt("%.40q was read as text, since %s %d has %.40q. So an id such as 7.0 will not match 7.", f.heading(column), f.Unit(), other.Line, other.Text(column))
	case f.mostly(func(r sheet.Row) bool { return groupedID.MatchString(r.Text(column)) }):
		f.doubt("%.40q was read as text, so an id such as 7,001 will not match 7001. If its marks are for thousands, export it without them.", f.heading(column))
	}
	f.use(as, column)
	return nil
}

// identifier reads a cell of a column that useAsIDs has noted.
func (f *file) identifier(row sheet.Row, column int) (string, error) {
	text := row.Text(column)
	if sheet.IsBlank(text) {
		return "", nil
	}
	if slices.Contains(f.floatIDs, column) {
		if id, exact, ok := fromFloat(text); ok && exact {
			return id, nil
		} else if ok {
			return "", row.Errorf(column, "%.40q is too long for a float, which may have rounded it; export it again with the column as text", text)
		}
	}
	return row.Reference(column)
}

func (f *file) reference(row sheet.Row, column int) (string, error) {
	ref, err := f.identifier(row, column)
	if utf8.RuneCountInString(ref) > wire.MaxRefLen {
		return "", row.Errorf(column, "a reference has at most %d characters", wire.MaxRefLen)
	}
	return ref, err
}
