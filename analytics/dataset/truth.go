package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// A truth is where a file has its labels: in one column, or one-hot in several.
type truth struct {
	columns []int
	hot     []string       // the label that each of several columns stands for
	counts  map[string]int // of the texts in the whole file, up to maxWords of them
	vectors bool           // some are one-hot lists, whose places count from 0
}

const maxWords = 4 * wire.MaxOptions

// findTruth takes the columns of the labels. Those named in answers are not among them.
func (f *file) findTruth(ctx context.Context, answers []string, labelMayBePick bool) (*truth, error) {
	t, err := f.locateTruth(answers, labelMayBePick)
	if err != nil {
		return nil, err
	}
	for _, column := range t.columns {
		f.taken[column] = true
	}
	t.counts = map[string]int{}
	return t, f.survey(ctx, func(row sheet.Row) {
		if text, err := t.text(row); err == nil && text != "" && (len(t.counts) < maxWords || t.counts[text] > 0) {
			t.counts[text]++
		}
	})
}

func (f *file) locateTruth(answers []string, labelMayBePick bool) (*truth, error) {
	if f.LabelColumn != "" {
		column, err := f.choose("label-column", f.LabelColumn)
		return &truth{columns: []int{column}}, err
	}
	found := f.named(truthNames...)
	if len(found) == 0 {
		found = keep(f.named(vagueTruthNames...), func(c int) bool { return !holds(answers, f.heading(c)) && !f.profile(c).isFractional() })
	}
	switch usual := len(found) > 1 && found[0] == f.sheet.Column("label"); {
	case usual && labelMayBePick:
		found = found[1:]
	case usual:
		f.doubt("The labels were read from %.40q and not from %.40q. If that is wrong, set %s.", f.heading(found[0]), f.heading(found[1]), f.name("label-column"))
		found = found[:1]
	}
	switch len(found) {
	case 0:
		return f.locateOneHot(answers)
	case 1:
		return &truth{columns: found}, nil
	}
	return nil, fmt.Errorf("the labels could be in any of %.40q; say which with %s", f.headings(found), f.name("label-column"))
}

func (f *file) locateOneHot(answers []string) (*truth, error) {
	bits := keep(f.free(), func(c int) bool { return f.profile(c).isBits() })
	var found *truth
	bare := keep(bits, func(c int) bool { return holds(answers, f.heading(c)) || f.endsAnother(c) })
	for _, g := range append(f.groupsOf(bits), group{columns: bare}) {
		t := &truth{columns: g.columns, hot: g.cutAll(f.headings(g.columns))}
		labeled := func(row sheet.Row) bool {
			text, _ := t.text(row)
			return text != ""
		}
		switch ofTruth := g.says(truthAffixes) || slices.Equal(g.words(), []string{"y"}) || slices.Equal(g.words(), []string{"class"}); {
		case len(g.columns) < 2, !ofTruth && g.affix != affix{}, !f.mostly(labeled):
		case found == nil:
			found = t
		case !slices.Equal(found.columns, t.columns):
			return nil, fmt.Errorf("the labels could be in %.40q or in %.40q; leave out one set with %s",
				few(f.headings(found.columns)), few(f.headings(t.columns)), f.name("ignore-column"))
		}
	}
	if found == nil {
		return nil, f.missing("label", "label-column")
	}
	return found, nil
}

// endsAnother reports whether some column is named as the probability of this one, as prob_cat is of cat.
func (f *file) endsAnother(column int) bool {
	return slices.ContainsFunc(f.sheet.Header(), func(name string) bool {
		return slices.ContainsFunc(affixesOf(name), func(a affix) bool { return a.cut(name) == f.heading(column) && a.says(probabilityAffixes) })
	})
}

func (t *truth) as() string {
	if t.hot != nil || t.vectors {
		return "the one-hot label"
	}
	return "the label"
}

// text returns a row's label as the file has it.
func (t *truth) text(row sheet.Row) (label string, err error) {
	if t.hot == nil {
		return t.cell(row), nil
	}
	for i, column := range t.columns {
		switch set, ok := bit(row.Text(column)); {
		case !ok && !sheet.IsBlank(row.Text(column)):
			return "", row.Errorf(column, "%.40q is neither 0 nor 1", row.Text(column))
		case set && label != "":
			return "", row.Errorf(column, "the row has both the labels %.40q and %.40q", label, t.hot[i])
		case set:
			label = t.hot[i]
		}
	}
	return label, nil
}

// cell reads a one-hot list as the index of its 1.
func (t *truth) cell(row sheet.Row) string {
	text, list := row.Text(t.columns[0]), row.Nested(t.columns[0])
	if list == nil {
		return text
	}
	s, n, at := injson.New(list), 0, -1
	for more := s.Enter('['); more; more, n = s.Next(']'), n+1 {
		set, ok := bit(sheet.Cell(s))
		if !ok || set && at >= 0 {
			return text
		}
		if set {
			at = n
		}
	}
	if n < 2 || at < 0 {
		return text
	}
	t.vectors = true
	return strconv.Itoa(at)
}

// words returns the labels that are not blank, the commonest first.
func (t *truth) words() []string {
	words := slices.SortedFunc(maps.Keys(t.counts), func(a, b string) int { return cmp.Or(t.counts[b]-t.counts[a], cmp.Compare(a, b)) })
	return slices.DeleteFunc(words, sheet.IsBlank)
}

// distinct returns the first spelling of each word.
func distinct(words []string) (found []string) {
	seen := map[string]bool{}
	for _, word := range words {
		if key := plain(word); !seen[key] {
			seen[key], found = true, append(found, word)
		}
	}
	return found
}

func placeOf(words []string, word string) int {
	if i := slices.Index(words, word); i >= 0 {
		return i
	}
	word = plain(word)
	return slices.IndexFunc(words, func(w string) bool { return plain(w) == word })
}
