package dataset

import (
	"math"

	"trimset.dev/trimset/analytics/dataset/sheet"
)

// A profile counts the kinds of cell that a column has in the sample.
type profile struct {
	filled, numbers int
	unit            int // numbers that are near enough [0, 1]
	fractions       int
	bits            int // 0, 1, true and false
	sum             float64
}

func (f *file) profile(column int) (p profile) {
	for _, row := range f.sample {
		text := row.Text(column)
		if sheet.IsBlank(text) {
			continue
		}
		p.filled++
		if _, ok := bit(text); ok {
			p.bits++
		}
		n, ok := sheet.ParseDecimal(text)
		if !ok {
			continue
		}
		p.numbers++
		if n != math.Trunc(n) {
			p.fractions++
		}
		if math.Abs(n-0.5) < 0.51 {
			p.unit, p.sum = p.unit+1, p.sum+n
		}
	}
	return p
}

// Most cells decide, so that a few bad rows are told as such.
func (p profile) isNumeric() bool     { return 2*p.numbers > p.filled }
func (p profile) isProbability() bool { return 2*p.unit > p.filled }
func (p profile) isFractional() bool  { return p.isNumeric() && p.fractions > 0 }
func (p profile) isBits() bool        { return p.filled > 0 && p.bits == p.filled }

// bit reads a cell of a one-hot column.
func bit(text string) (set, ok bool) {
	switch text {
	case "1", "1.0", "1,0", "true", "True", "TRUE":
		return true, true
	case "0", "0.0", "0,0", "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

// mostly reports whether more than half of the sample's rows pass a test.
func (f *file) mostly(passes func(sheet.Row) bool) bool {
	n := 0
	for _, row := range f.sample {
		if passes(row) {
			n++
		}
	}
	return 2*n > len(f.sample)
}

// A group is columns whose names differ only in an option.
type group struct {
	affix
	columns []int
}

// groupsOf returns each group of two or more among some columns.
func (f *file) groupsOf(columns []int) (groups []group) {
	seen := map[affix]bool{}
	for _, column := range columns {
		for _, a := range affixesOf(f.heading(column)) {
			if seen[a] {
				continue
			}
			seen[a] = true
			if members := keep(columns, func(c int) bool { return a.cut(f.heading(c)) != "" }); len(members) > 1 {
				groups = append(groups, group{a, members})
			}
		}
	}
	return groups
}
