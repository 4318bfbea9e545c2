package sheet

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
)

// noSeparator reads each line as one cell, so that a lone column can hold
// decimal commas.
const noSeparator = '\x1f'

var (
	separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;|\t])[^\n]*\n`)
	// spacedHeader is what R's write.table begins with, unless it is given a separator.
	spacedHeader = regexp.MustCompile(`^"[^"\n]*"( "[^"\n]*")+\r?\n`)
)

// A layout is one way to read a file, with the evidence for it.
type layout struct {
	separator rune
	line      int  // of the header
	expected  int  // the header's width if it has an expected name, else 0
	agreeing  int  // rows with as many cells as the header
	rowNames  bool // each row begins with a cell that the header has no name for
}

type sampleRow struct {
	line  int
	width int      // cells, the empty ones included
	cells []string // trimmed
}

// findLayout picks the separator and the header line from the start of a file.
func findLayout(sample []byte, expected []string) (layout, bool) {
	// The earlier one wins a tie, and a comma is the likeliest to be mere text.
	separators := []rune{noSeparator, '\t', ';', '|', ','}
	firstLine := 1
	expected = slices.Clone(expected)
	for i, name := range expected {
		expected[i] = Fold(name)
	}
	if m := separatorLine.FindSubmatch(sample); m != nil {
		separators, firstLine = []rune{rune(m[1][0])}, 2
	}
	if spacedHeader.Match(sample) {
		separators = []rune{' '}
	}
	if end := bytes.LastIndexByte(sample, '\n'); len(sample) == sampleBytes && end > 0 {
		sample = sample[:end] // The last row is cut off.
	}
	var layouts []layout
	for _, separator := range separators {
		if rows := split(sample, separator, firstLine); len(rows) > 0 {
			layouts = append(layouts, judge(rows, separator, expected))
		}
	}
	if len(layouts) == 0 {
		return layout{}, false
	}
	return slices.MaxFunc(layouts, func(a, b layout) int {
		return cmp.Or(cmp.Compare(a.expected, b.expected), cmp.Compare(a.agreeing, b.agreeing))
	}), true
}

func split(sample []byte, separator rune, firstLine int) []sampleRow {
	c := newCSV(bytes.NewReader(sample), separator)
	c.LazyQuotes = true
	var rows []sampleRow
	for {
		cells, err := c.Read()
		if err != nil {
			return rows
		}
		line, _ := c.FieldPos(0)
		if row := (sampleRow{line, len(cells), trim(cells)}); line >= firstLine && len(row.cells) > 0 {
			rows = append(rows, row)
		}
	}
}

func judge(rows []sampleRow, separator rune, expected []string) layout {
	l := layout{separator: separator}
	header := slices.IndexFunc(rows, func(r sampleRow) bool { return r.hasAny(expected) })
	switch headings := len(rows[0].cells); {
	case header >= 0:
		l.expected = len(rows[header].cells)
	case headings > 1 && haveNames(rows[1:], headings) && slices.ContainsFunc(rows[1].cells, isNumber):
		header = 0 // and no title, since the next row is no header
	default:
		width := usualWidth(rows)
		header = slices.IndexFunc(rows, func(r sampleRow) bool { return len(r.cells) >= width })
	}
	l.line = rows[header].line
	l.rowNames = separator != noSeparator && haveNames(rows[header+1:], len(rows[header].cells))
	for _, row := range rows[header:] {
		if row.width > 1 && row.width == rows[header].width {
			l.agreeing++
		}
	}
	return l
}

// haveNames reports whether rows are as R writes them with their names: each a cell wider than
// the header, and no two with the same first. A stray separator does not make every row so.
func haveNames(rows []sampleRow, headings int) bool {
	names, filled := map[string]bool{}, false
	for _, row := range rows {
		if row.width <= headings || len(row.cells) > headings+1 || row.cells[0] == "" || names[row.cells[0]] {
			return false
		}
		names[row.cells[0]], filled = true, filled || len(row.cells) > headings
	}
	return filled && (len(rows) > 1 || names["1"])
}

func isNumber(cell string) bool {
	_, ok := ParseDecimal(cell)
	return ok
}

func (r sampleRow) hasAny(folded []string) bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return slices.Contains(folded, Fold(cell)) })
}

// usualWidth is the median, which neither titles nor a stray cell can move.
func usualWidth(rows []sampleRow) int {
	widths := make([]int, len(rows))
	for i, row := range rows {
		widths[i] = len(row.cells)
	}
	slices.Sort(widths)
	return widths[len(widths)/2]
}
