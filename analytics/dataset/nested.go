package dataset

import (
	"context"
	"math"
	"slices"
	"strconv"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// An entry is an option and its number. The option is empty in a bare list of numbers.
type entry struct {
	key   string
	value float64
}

// entries reads what one cell may hold: [0.9, 0.1], {"a": 0.9, "b": 0.1}, a list of {label, score},
// one such alone, or {labels, scores}. It returns nil for anything else.
func entries(text []byte) (list []entry) {
	s := injson.New(text)
	if s.Peek() == '{' {
		return objectEntries(s)
	}
	for more := s.Enter('['); more; more = s.Next(']') {
		var found []entry
		switch s.Peek() {
		case '[': // A pipeline wraps the answer to one text in a list.
			if list == nil {
				found = entries(s.Raw())
			}
		case '{':
			found = objectEntries(s)
		default:
			if n, ok := s.Float(); ok {
				found = []entry{{value: n}}
			}
		}
		if found == nil {
			return nil
		}
		list = append(list, found...)
	}
	return list
}

var (
	optionMembers = []string{"label", "value", "class", "option", "name"}
	numberMembers = []string{"score", "probability", "prob", "p", "confidence", "logit"}
)

func objectEntries(s *injson.Scanner) (list []entry) {
	var labels, scores []byte
	var one entry
	numeric, scored, members := true, false, 0
	for more := s.Enter('{'); more; more = s.Next('}') {
		name, nested := string(s.Key()), s.Peek() == '['
		cell := sheet.Cell(s)
		n, ok := sheet.ParseDecimal(cell)
		list, numeric, members = append(list, entry{name, n}), numeric && ok, members+1
		switch {
		case nested && name == "labels":
			labels = []byte(cell)
		case nested && name == "scores":
			scores = []byte(cell)
		case slices.Contains(optionMembers, name) && one.key == "":
			one.key = cell
		case slices.Contains(numberMembers, name) && ok && !scored:
			one.value, scored = n, true
		}
	}
	switch {
	case labels != nil:
		return zip(labels, scores)
	case one.key != "" && scored && (members == 2 || !numeric):
		return []entry{one}
	case numeric:
		return list
	}
	return nil
}

// zip joins a list of options to a list of numbers.
func zip(labels, scores []byte) []entry {
	list, s, i := entries(scores), injson.New(labels), 0
	for more := s.Enter('['); more; more, i = s.Next(']'), i+1 {
		if i == len(list) {
			return nil
		}
		list[i].key = sheet.Cell(s)
	}
	if i != len(list) {
		return nil
	}
	return list
}

// nestedForms returns a form for each of some columns whose cells hold all the answers.
func (a *Answers) nestedForms(columns []int) (forms []*form) {
	for _, column := range columns {
		f := a.nestedForm(column)
		if f == nil {
			continue
		}
		if a.set.Logits && !a.addsUp(f) && a.isFractional(f) || !a.set.Logits && a.addsUp(f) {
			forms = append(forms, f)
		}
	}
	return forms
}

func (a *Answers) isFractional(f *form) bool {
	values := make([]float64, len(f.keys))
	return slices.ContainsFunc(a.sample, func(row sheet.Row) bool {
		return f.read(row, values) == nil && slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) })
	})
}

// nestedForm returns nil unless a column's cells each hold several numbers.
func (a *Answers) nestedForm(column int) *form {
	f := &form{columns: []int{column}}
	entriesOf := func(row sheet.Row) []entry { return entries(row.Nested(column)) }
	if labels := a.sheet.Column("labels"); column == a.sheet.Column("scores") && a.sample[0].Nested(labels) != nil {
		f.columns = []int{column, labels}
		entriesOf = func(row sheet.Row) []entry { return zip(row.Nested(labels), row.Nested(column)) }
	}
	if !a.mostly(func(row sheet.Row) bool { return len(entriesOf(row)) > 1 }) {
		return nil
	}
	places := map[string]int{}
	for _, row := range a.sample {
		for i, e := range entriesOf(row) {
			if _, seen := places[e.name(i)]; !seen && len(f.keys) <= wire.MaxOptions {
				places[e.name(i)], f.keys = len(f.keys), append(f.keys, e.name(i))
			}
		}
	}
	f.read = func(row sheet.Row, values []float64) error {
		list := entriesOf(row)
		if len(list) != len(values) {
			return row.Errorf(column, "%.40q does not have a number for each of %.40q", row.Text(column), few(f.keys))
		}
		var filled [wire.MaxOptions + 1]bool
		for i, e := range list {
			at, ok := places[e.name(i)]
			if !ok || filled[at] {
				return row.Errorf(column, "%.40q is there twice, or is none of %.40q", e.name(i), few(f.keys))
			}
			values[at], filled[at] = e.value, true
		}
		return nil
	}
	return f
}

func (e entry) name(place int) string {
	if e.key == "" {
		return strconv.Itoa(place)
	}
	return e.key
}

// nestedPickForm returns nil unless one of some columns has one {label, score} in each cell.
func (a *Answers) nestedPickForm(ctx context.Context, columns []int, labels []string) (*form, error) {
	for _, column := range columns {
		p := &picks{columns: []int{column}, read: func(row sheet.Row) (string, float64, error) {
			list := entries(row.Nested(column))
			if len(list) != 1 || list[0].key == "" {
				return "", 0, row.Errorf(column, "%.40q is not one label with its score", row.Text(column))
			}
			return list[0].key, list[0].value, nil
		}}
		isPick := func(row sheet.Row) bool {
			_, n, err := p.read(row)
			return err == nil && 0 < n && n < 1.01
		}
		if a.mostly(func(row sheet.Row) bool { return row.Nested(column) != nil && isPick(row) }) {
			if err := p.survey(ctx, a.file); err != nil {
				return nil, err
			}
			return a.pickForm(p, labels)
		}
	}
	return nil, nil
}
