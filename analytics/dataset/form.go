package dataset

import (
	"context"
	"fmt"
	"math"
	"slices"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
)

// A form is one way in which a file holds the model's answers.
type form struct {
	columns []int
	keys    []string  // the file's names for the answers; nil for P(yes) alone
	ordered bool      // every row has the keys in this order, so a label may be a place in it
	typ     wire.Type // if the file states it
	as      string    // what the columns are read as, unless they are plain probabilities

	// read fills in a value for each key, or P(yes). They are not yet checked.
	read    func(row sheet.Row, values []float64) error
	replies *replies // if the rows are whole replies
}

// findForm works out where the answers are. labels are the words in the column of those.
func (a *Answers) findForm(ctx context.Context, labels []string) (*form, error) {
	switch s := a.set; {
	case s.PColumn != "" || s.PickColumn != "":
		return a.chosenForm(ctx, labels)
	case s.Prefix != "":
		return a.prefixedForm()
	}
	if found, err := a.replyForm(append([]int{wholeRow}, a.free()...)); found != nil || err != nil {
		return found, err
	}
	forms := a.columnForms(labels)
	if len(forms) == 0 || !a.isAskedFor(forms[0]) {
		forms = append(forms, a.nestedForms(a.free())...)
	}
	p := a.named("p")
	asksYesOrNo := a.set.Question != nil && a.set.Question.Type() == wire.Noul ||
		a.set.Question == nil && a.set.Type == "" && len(a.Options) == 0 && all(labels, isYesOrNo)
	switch {
	case len(p) > 0 && asksYesOrNo && a.sample[0].Nested(p[0]) == nil:
		return a.singleForm(ctx, p[0], labels)
	case len(forms) == 1:
		return forms[0], nil
	case len(forms) > 1:
		return nil, fmt.Errorf("the answers could be in %.40q or in %.40q; say which with %s, %s or %s", few(a.headings(forms[0].columns)),
			few(a.headings(forms[1].columns)), a.name("prefix"), a.name("p-column"), a.name("ignore-column"))
	}
	return a.lastResort(ctx, labels)
}

// lastResort looks for one probability, or else for columns whose rows will say what is wrong with them.
func (a *Answers) lastResort(ctx context.Context, labels []string) (*form, error) {
	if found, err := a.nestedPickForm(ctx, a.free(), labels); found != nil || err != nil {
		return found, err
	}
	if columns := a.askedColumns(); columns != nil {
		return a.columnForm(columns, affix{}), nil
	}
	switch found := a.singleColumns(labels); {
	case len(found) == 1, len(found) > 1 && found[0] == a.sheet.Column("p"):
		return a.singleForm(ctx, found[0], labels)
	case len(found) > 1:
		return nil, fmt.Errorf("the probability could be in any of %.40q; say which with %s", a.headings(found), a.name("p-column"))
	}
	numeric := a.withoutAsides(keep(a.free(), func(c int) bool {
		p := a.profile(c)
		return p.isFractional() || p.isProbability() || holds(labels, a.heading(c))
	}), labels)
	if len(numeric) > 1 {
		return a.columnForm(numeric, a.bestAffix(numeric, labels)), nil
	}
	for _, column := range a.free() {
		if found := a.nestedForm(column); found != nil && (affix{prefix: a.heading(column)}).says(probabilityAffixes) {
			return found, nil
		}
	}
	return nil, fmt.Errorf("%w, or give each option a column", a.missing("p", "p-column"))
}

// chosenForm reads the columns that the settings name.
func (a *Answers) chosenForm(ctx context.Context, labels []string) (*form, error) {
	column, err := a.choose("p-column", a.set.PColumn, slices.Concat(confidenceNames, probabilityNames)...)
	if err != nil {
		return nil, err
	} else if column < 0 {
		return nil, a.missing("confidence", "p-column")
	}
	if found, err := a.replyForm([]int{column}); found != nil || err != nil {
		return found, err
	}
	if found, err := a.nestedPickForm(ctx, []int{column}, labels); found != nil || err != nil {
		return found, err
	}
	if found := a.nestedForm(column); found != nil {
		return found, nil
	}
	return a.singleForm(ctx, column, labels)
}

// readProbabilities reads a row's answer into p, as the proxy reads a vendor's. It may overwrite values.
func (a *Answers) readProbabilities(row sheet.Row, values, p []float64) error {
	if err := a.form.read(row, values); err != nil {
		return err
	}
	if a.set.Logits {
		softmax(values)
	}
	if len(values) != len(p) && !wire.Rescale(wire.Choice, values) { // P(yes) is one of two
		return a.improbable(row, values)
	}
	for i, place := range a.places {
		p[i] = values[place]
		if p[i] == 0 {
			p[i] = 0 // not -0
		}
	}
	if !wire.Rescale(a.Question.Type(), p) {
		return a.improbable(row, values)
	}
	return nil
}

// improbable says why values are not probabilities.
func (a *Answers) improbable(row sheet.Row, values []float64) error {
	sum := 0.0
	for i, v := range values {
		if !wire.Rescale(wire.Noul, []float64{v}) {
			column := a.form.columns[0]
			if len(a.form.columns) == len(values) && a.form.as == "" {
				column = a.form.columns[i]
			}
			return row.Errorf(column, "%.6g is not a probability; write it as 0.87 or 87%%, or for logits set %s", v, a.name("logits"))
		}
		sum += v
	}
	return row.Errorf(a.form.columns[0], "the %d probabilities of this row, for %.40q, add up to %.4g, not to 1", len(values), few(a.form.keys), sum)
}

// softmax turns logits into probabilities. One alone is the log of the odds of yes.
func softmax(values []float64) {
	if len(values) == 1 {
		values[0] = 1 / (1 + math.Exp(-values[0]))
		return
	}
	top, sum := slices.Max(values), 0.0
	for i, v := range values {
		values[i] = math.Exp(v - top)
	}
	// The order of the columns must not change the last digit, by which an imported row is known.
	for _, v := range slices.Sorted(slices.Values(values)) {
		sum += v
	}
	for i := range values {
		values[i] /= sum
	}
}

// rest returns 1 - p, without the error of its arithmetic.
func rest(p float64) float64 { return math.Round((1-p)*1e15) / 1e15 }
