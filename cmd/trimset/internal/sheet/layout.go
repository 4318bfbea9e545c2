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

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;|\t])[^\n]*\n`)

// A layout is one way to read a file, with the evidence for it.
type layout struct {
	separator rune
	line      int // of the header
	expected  int // the header's width if it has an expected name, else 0
	agreeing  int // rows with as many cells as the header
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
	if m := separatorLine.FindSubmatch(sample); m != nil {
		separators, firstLine = []rune{rune(m[1][0])}, 2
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
	if header >= 0 {
		l.expected = len(rows[header].cells)
	} else {
		width := usualWidth(rows)
		header = slices.IndexFunc(rows, func(r sampleRow) bool { return len(r.cells) >= width })
	}
	l.line = rows[header].line
	for _, row := range rows[header:] {
		if row.width > 1 && row.width == rows[header].width {
			l.agreeing++
		}
	}
	return l
}

func (r sampleRow) hasAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(r.cells, func(cell string) bool { return Fold(cell) == Fold(name) })
	})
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
