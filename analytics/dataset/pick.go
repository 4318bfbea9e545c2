package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
)

// singleColumns returns those that are named as one probability.
func (a *Answers) singleColumns(labels []string) []int {
	numeric := func(c int) bool { return a.profile(c).isNumeric() || c == a.sheet.Column("p") }
	found := keep(a.named(slices.Concat(probabilityNames, confidenceNames)...), numeric)
	for _, c := range a.free() {
		if a.keyOf(c, labels) != "" && numeric(c) && !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
	if len(found) == 0 {
		return keep(a.named(fittedNames...), func(c int) bool { return a.profile(c).isFractional() })
	}
	if len(found) > 1 && len(keep(found, func(c int) bool { return a.keyOf(c, labels) != "" })) > 1 {
		return nil // They are a column for each option.
	}
	return found
}

// keyOf returns the answer that a column such as prob_spam is the probability of, or "".
func (a *Answers) keyOf(column int, labels []string) string {
	name := a.heading(column)
	for _, around := range affixesOf(name) {
		key := around.cut(name)
		// The y of y_prob is no word for yes.
		if around.says(probabilityAffixes) && !strings.EqualFold(key, "y") && (isYesOrNo(key) || placeOf(labels, key) >= 0) {
			return key
		}
	}
	return ""
}

// labelMayBePick reports whether the file is like what Hugging Face gives for one answer: a label and its score.
func (a *Answers) labelMayBePick() bool {
	if a.set.PickColumn != "" {
		return a.sheet.Column(a.set.PickColumn) == a.sheet.Column("label")
	}
	return a.set.PColumn == "" && len(a.named(pickNames...)) == 1 && len(a.named("p")) == 0 && len(a.named("score", "confidence")) > 0
}

// singleForm reads a column as the probability of the model's pick, or else as that of yes.
func (a *Answers) singleForm(ctx context.Context, column int, labels []string) (*form, error) {
	a.taken[column] = true
	key, ofPick := a.keyOf(column, labels), holds(confidenceNames, a.heading(column))
	pick, err := a.pickColumn()
	switch {
	case err != nil:
		return nil, err
	case pick < 0 && ofPick && a.set.PColumn == "":
		return nil, fmt.Errorf("%.40q could be the probability of yes or that of the model's pick; set %s for the first, or name the pick's column with %s",
			a.heading(column), a.name("p-column"), a.name("pick-column"))
	case pick < 0, a.set.PickColumn == "" && (key != "" || a.set.Logits):
		return a.yesForm(column, key, labels)
	}
	p := &picks{columns: []int{pick, column}, read: func(row sheet.Row) (string, float64, error) {
		n, err := row.Decimal(column)
		return row.Text(pick), n, err
	}}
	if err := p.survey(ctx, a.file); err != nil {
		return nil, err
	}
	manyOptions := len(a.pickOptions(p, labels)) > 2 && !all(slices.Collect(maps.Keys(p.ranges)), isYesOrNo) || len(a.knownAnswers()) > 2
	switch {
	case a.set.PickColumn != "", manyOptions, ofPick && a.set.PColumn == "":
	case p.unlikely*10 > p.rows, p.unlikely > 0 && p.partedByThreshold(), len(p.ranges) < 2:
		// A pick of two has at least half. With one pick alone, the rows cannot tell.
		if p.unlikely == 0 {
			a.doubt("%.40q was read as the probability of yes. If it is that of the pick in %.40q, set %s.", a.heading(column), a.heading(pick), a.name("pick-column"))
		}
		return a.yesForm(column, key, labels)
	case p.partedByThreshold():
		return nil, fmt.Errorf("%.40q could be the probability of yes or that of the pick in %.40q; set %s to the latter, or leave it out with %s",
			a.heading(column), a.heading(pick), a.name("pick-column"), a.name("ignore-column"))
	}
	return a.pickForm(p, labels)
}

func (a *Answers) pickColumn() (int, error) {
	if a.set.PickColumn != "" {
		return a.choose("pick-column", a.set.PickColumn)
	}
	found := keep(a.named(pickNames...), func(c int) bool { return !a.profile(c).isFractional() && a.sample[0].Nested(c) == nil })
	if len(found) == 0 {
		return -1, nil
	}
	return found[0], nil
}

// yesForm reads one probability. If key is not empty, it is that answer's and not that of yes.
func (a *Answers) yesForm(column int, key string, labels []string) (*form, error) {
	f := &form{columns: []int{column}, read: func(row sheet.Row, values []float64) (err error) {
		values[0], err = row.Decimal(column)
		return err
	}}
	yes, isWord := yesOrNo(key)
	pair := a.knownAnswers()
	if key == "" && len(pair) > 0 {
		key = a.Positive
	}
	if len(pair) == 0 {
		pair = distinct(append([]string{key}, labels...))
	}
	switch {
	case len(a.knownAnswers()) == 0 && (key == "" || yes && all(labels, isYesOrNo)):
		return f, nil
	case len(a.knownAnswers()) == 0 && isWord && all(labels, isYesOrNo):
		pair = []string{key, "yes"}
	case len(a.knownAnswers()) == 0 && isWord && placeOf(labels, key) < 0:
		return nil, fmt.Errorf("the file does not say which of the labels %.40q has the probability in %.40q; list the labels by their numbers with %s, and give each a column",
			few(labels), a.heading(column), a.name("options"))
	case len(pair) != 2:
		return nil, fmt.Errorf("the answers are %.40q, and %.40q is one probability; give each a column, or name the column of the model's pick with %s",
			few(pair), a.heading(column), a.name("pick-column"))
	case placeOf(pair, key) < 0:
		return nil, fmt.Errorf("%.40q could be the probability of either of %.40q; say which with %s", a.heading(column), pair, a.name("positive"))
	}
	at := placeOf(pair, key)
	f.keys, f.as = pair, fmt.Sprintf("the probability of %.40q, with the rest for %.40q", pair[at], pair[1-at])
	f.read = func(row sheet.Row, values []float64) (err error) {
		values[at], err = row.Decimal(column)
		values[1-at] = rest(values[at])
		if a.set.Logits {
			values[1-at] = 0
		}
		return err
	}
	return f, nil
}

// picks are answers of which only the likeliest option and its probability were kept.
type picks struct {
	columns []int
	read    func(sheet.Row) (pick string, p float64, err error)

	ranges         map[string][2]float64 // the least and the greatest probability of each pick
	rows, unlikely int                   // the second counts those under a half
}

func (p *picks) survey(ctx context.Context, f *file) error {
	p.ranges = map[string][2]float64{}
	return f.survey(ctx, func(row sheet.Row) {
		pick, n, err := p.read(row)
		r, seen := p.ranges[pick]
		if err != nil || sheet.IsBlank(pick) || !seen && len(p.ranges) == maxWords {
			return
		}
		if !seen {
			r = [2]float64{n, n}
		}
		p.ranges[pick] = [2]float64{min(r[0], n), max(r[1], n)}
		p.rows++
		if n < 0.5 {
			p.unlikely++
		}
	})
}

// roundedOff is how far under an even share two decimals can put a pick, as 0.33 is.
const roundedOff = 0.005

func (p *picks) least() float64 {
	least := 1.0
	for _, r := range p.ranges {
		least = min(least, r[0])
	}
	return least
}

// partedByThreshold reports whether two picks follow from the probability, as they would from that of yes.
func (p *picks) partedByThreshold() bool {
	r := slices.Collect(maps.Values(p.ranges))
	return len(r) == 2 && (r[0][1] <= r[1][0] || r[1][1] <= r[0][0])
}

// pickOptions returns the known answers, or else those that the file names.
func (a *Answers) pickOptions(p *picks, labels []string) []string {
	picked := slices.Sorted(maps.Keys(p.ranges))
	switch known := a.knownAnswers(); {
	case len(known) > 0:
		return known
	case all(picked, isYesOrNo) && all(labels, isYesOrNo) && (a.Positive == "" || isYesOrNo(a.Positive)):
		return []string{"false", "true"}
	case slices.ContainsFunc(labels, func(label string) bool { return placeOf(picked, label) >= 0 }):
		picked = append(picked, labels...)
	}
	return slices.Sorted(slices.Values(distinct(picked)))
}

// pickForm shares what a pick leaves equally among the other options.
func (a *Answers) pickForm(p *picks, labels []string) (*form, error) {
	keys := a.pickOptions(p, labels)
	asked := a.set.Type
	if a.set.Question != nil {
		asked = a.set.Question.Type()
	}
	switch {
	case a.set.Logits:
		return nil, fmt.Errorf("the logit of a pick alone gives no probability; give each option a column, or leave out %s", a.name("logits"))
	case len(keys) < 2:
		return nil, fmt.Errorf("the file names only the option %.40q; list them all with %s", keys, a.name("options"))
	case asked == wire.Score && len(keys) > 2:
		return nil, fmt.Errorf("a pick does not say how the rest lies on the levels around it; give each of %.40q a column", keys)
	case len(a.knownAnswers()) == 0 && p.least() >= 0 && p.least() < 1/float64(len(keys))-roundedOff:
		return nil, fmt.Errorf("a pick has only %.6g, so there are more options than %.40q; list them all with %s", p.least(), few(keys), a.name("options"))
	case len(a.knownAnswers()) == 0 && len(keys) > 2:
		a.doubt("The options were taken to be the %d that the file names. If the model had more, list them all with %s.", len(keys), a.name("options"))
	}
	f := &form{columns: p.columns, keys: keys, as: fmt.Sprintf("the pick among %.40q and its probability, with the rest shared equally", few(keys))}
	places, others := a.pickPlaces(p, keys), float64(len(keys)-1)
	even := 1 / float64(len(keys))
	f.read = func(row sheet.Row, values []float64) error {
		pick, n, err := p.read(row)
		at, known := places[pick]
		switch {
		case err != nil:
			return err
		case !known:
			return row.Errorf(p.columns[0], "the pick %.40q is none of %.40q; list the options with %s", pick, few(keys), a.name("options"))
		case n >= 0 && n < even-roundedOff:
			return row.Errorf(p.columns[len(p.columns)-1], "%.6g is too little for the likeliest of %d options", n, len(keys))
		case n >= 0:
			n = max(n, even)
		}
		for i := range values {
			values[i] = max(rest(n), 0) / others
		}
		values[at] = n
		return nil
	}
	return f, nil
}

// pickPlaces finds each pick among keys: by its name, as yes or no, or by its number in the Options.
func (a *Answers) pickPlaces(p *picks, keys []string) map[string]int {
	places := map[string]int{}
	for i, key := range keys {
		places[key] = i
	}
	byName := slices.ContainsFunc(slices.Collect(maps.Keys(p.ranges)), func(pick string) bool { return placeOf(keys, pick) >= 0 })
	first := 0
	if a.CountFrom != nil {
		first = *a.CountFrom
	}
	for pick := range p.ranges {
		at := placeOf(keys, pick)
		if yes, ok := yesOrNo(pick); ok && at < 0 {
			at = slices.Index(keys, wire.BoolLabel(yes).String())
		}
		if m := numberedName.FindStringSubmatch(plain(pick)); m != nil && at < 0 && !byName && len(a.Options) > 0 {
			n, _ := index(m[1])
			at = n - first
		}
		if 0 <= at && at < len(keys) {
			places[pick] = at
		}
	}
	return places
}
