package dataset

import (
	"fmt"
	"slices"
	"strconv"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
)

// A labeler reads the label of a row.
type labeler struct {
	*truth
	*vocabulary
}

func (l labeler) read(row sheet.Row) (wire.Label, error) {
	text, err := l.text(row)
	if err != nil {
		return wire.Label{}, err
	}
	label, err := l.parse(text)
	if err != nil {
		return label, row.Errorf(l.columns[0], "%w", err)
	}
	return label, nil
}

// yesNoLabeler reads yes and no, or the two words of which Positive is one. The file's answers may have named them.
func (f *file) yesNoLabeler(q *wire.Question, t *truth, pair []string) (labeler, error) {
	l, words := labeler{t, vocabularyOf(q)}, distinct(t.words())
	positive := placeOf(words, f.Positive)
	meansYes, _ := yesOrNo(f.Positive)
	switch {
	case f.Positive == "" && len(words) > 0 && (!slices.ContainsFunc(words, l.knows) || isNumberPair(words) && !all(words, l.knows)):
		return l, fmt.Errorf("the labels are %.40q, and not yes and no; say which one means yes with %s", few(words), f.name("positive"))
	case f.Positive == "", all(words, l.knows) && (meansYes || positive < 0 && holds(pair, f.Positive)), len(words) == 0:
		f.use(t.as(), t.columns...)
		return l, nil
	case positive < 0 && !holds(pair, f.Positive):
		return l, fmt.Errorf("%s is %.40q, and the labels are %.40q", f.name("positive"), f.Positive, few(words))
	}
	if !holds(pair, f.Positive) {
		pair = nil
	}
	l.vocabulary = newVocabulary()
	l.add(wire.BoolLabel(true), f.Positive)
	// A third word may be a slip of the pen, so only one means no.
	if others := keep(slices.Concat(pair, words), func(w string) bool { return !l.knows(w) }); len(others) > 0 {
		l.add(wire.BoolLabel(false), others[0])
	}
	f.use(fmt.Sprintf("%s, with %.40q for yes", t.as(), f.Positive), t.columns...)
	return l, nil
}

// isNumberPair reports whether words are like -1 and 1, or 1 and 2.
func isNumberPair(words []string) bool {
	return len(words) == 2 && all(words, func(w string) bool {
		_, ok := sheet.ParseDecimal(w)
		return ok
	})
}

// listLabeler reads options or levels by their names, or else by their places in order. That is nil if the file has none.
func (f *file) listLabeler(q *wire.Question, t *truth, v *vocabulary, order []wire.Label) (labeler, error) {
	l, words := labeler{t, v}, t.words()
	indexes := keep(words, func(w string) bool {
		_, ok := index(w)
		return ok
	})
	first, certain := firstIndex(indexes, len(order))
	if t.vectors {
		first, certain = 0, true
	} else if f.CountFrom != nil {
		first, certain = *f.CountFrom, true
	}
	// The names of levels are their indexes already.
	byName := slices.ContainsFunc(words, v.knows) && !t.vectors && f.CountFrom == nil
	switch {
	case len(indexes) == 0, byName, v.open && order == nil:
		f.use(t.as(), t.columns...)
		return l, nil
	case order == nil:
		return l, fmt.Errorf("the labels are numbers, and the file gives the options no order; list them in the order of those numbers with %s", f.name("options"))
	case !certain:
		return l, fmt.Errorf("the labels are the numbers %.40q, which could count the options from 0 or from 1; say which with %s", few(indexes), f.name("count-from"))
	}
	l.vocabulary = newVocabulary()
	for i, label := range order {
		l.add(label, strconv.Itoa(first+i))
	}
	name := func(i int) string { return fmt.Sprintf("%d for %.40q", first+i, namings(q)[0][q.Index(order[i])]) }
	as := fmt.Sprintf("%s, as an index from %s to %s", t.as(), name(0), name(len(order)-1))
	if len(f.Options) == 0 && q.Type() == wire.Choice {
		as += fmt.Sprintf(" (%s gives another order)", f.name("options"))
	}
	f.use(as, t.columns...)
	return l, nil
}

// firstIndex works out whether the indexes of n answers count from 0 or from 1.
func firstIndex(indexes []string, n int) (first int, certain bool) {
	switch {
	case placeOf(indexes, "0") >= 0:
		return 0, true
	case placeOf(indexes, strconv.Itoa(n)) >= 0:
		return 1, true
	}
	return 0, false
}
