package dataset

import (
	"fmt"
	"math"
	"slices"

	"trimset.dev/trimset/analytics/dataset/sheet"
	"trimset.dev/trimset/wire"
)

// columnForm has a column for each answer.
func (a *Answers) columnForm(columns []int, around affix) *form {
	return &form{
		columns: columns, keys: around.cutAll(a.headings(columns)), ordered: true,
		read: func(row sheet.Row, values []float64) (err error) {
			for i, column := range columns {
				if values[i], err = row.Decimal(column); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func (a *Answers) prefixedForm() (*form, error) {
	around := affix{prefix: a.set.Prefix}
	columns := keep(a.free(), func(c int) bool { return around.cut(a.heading(c)) != "" && a.profile(c).isNumeric() })
	if len(columns) < 2 {
		return nil, fmt.Errorf("%s: fewer than two columns of numbers begin with %.40q among %.40q", a.name("prefix"), a.set.Prefix, few(a.sheet.Header()))
	}
	return a.columnForm(columns, around), nil
}

// askedColumns returns, in the file's order, those named just as the known answers are. It is nil unless each has one.
func (a *Answers) askedColumns() []int {
	ways := [][]string{a.Options}
	if q := a.listed(); q != nil {
		ways = append(ways, namings(q)...)
	}
	for _, names := range ways {
		if columns := a.named(names...); len(names) > 0 && len(columns) == len(names) {
			return slices.Sorted(slices.Values(columns))
		}
	}
	return nil
}

func (a *Answers) isAskedFor(f *form) bool { return slices.Equal(f.columns, a.askedColumns()) }

// columnForms returns the sets of columns that could each be the answers.
func (a *Answers) columnForms(labels []string) (forms []*form) {
	profiles := map[int]profile{}
	candidates := a.withoutAsides(keep(a.free(), func(c int) bool {
		profiles[c] = a.profile(c)
		if a.set.Logits {
			return profiles[c].isFractional()
		}
		return profiles[c].isProbability()
	}), labels)
	graded := func(columns []int) bool {
		return slices.ContainsFunc(columns, func(c int) bool { return profiles[c].fractions > 0 })
	}
	sets := a.answerSets(candidates, profiles)
	if asked := a.askedColumns(); asked != nil && (graded(asked) || !slices.ContainsFunc(sets, graded)) {
		return []*form{a.columnForm(asked, affix{})}
	}
	if slices.ContainsFunc(sets, graded) { // Those of 0 and 1 alone are then labels or picks.
		sets = keep(sets, graded)
	}
	for _, columns := range sets {
		forms = append(forms, a.columnForm(columns, a.bestAffix(columns, labels)))
	}
	if q := a.listed(); q != nil {
		if fitting := keep(forms, func(f *form) bool { return placesIn(f.keys, q) != nil }); len(fitting) > 0 {
			return fitting
		}
	}
	return forms
}

// withoutAsides leaves out the columns that are named as something else than an option.
func (a *Answers) withoutAsides(columns []int, labels []string) []int {
	asides := a.named(slices.Concat(asideNames, confidenceNames, probabilityNames, pickNames)...)
	known := slices.Concat(labels, a.knownAnswers())
	return keep(columns, func(c int) bool { return !slices.Contains(asides, c) || holds(known, a.heading(c)) })
}

// answerSets returns all the candidates if they add up to 1, or else the groups and runs among them that do.
func (a *Answers) answerSets(candidates []int, profiles map[int]profile) (sets [][]int) {
	if a.set.Logits {
		return a.logitSets(candidates)
	}
	if a.addUp(candidates) {
		return [][]int{candidates}
	}
	within := func(set []int) func(int) bool { return func(c int) bool { return slices.Contains(set, c) } }
	groups := a.groupsOf(candidates)
	slices.SortStableFunc(groups, func(g, h group) int { return len(h.columns) - len(g.columns) })
	for _, g := range groups {
		if all(g.columns, within(candidates)) && a.addUp(g.columns) {
			sets, candidates = append(sets, g.columns), slices.DeleteFunc(slices.Clone(candidates), within(g.columns))
		}
	}
	// The longest run comes first, lest an option that is never likely be left out.
	for n := min(len(candidates), wire.MaxOptions); n > 1; n-- {
		for from := 0; from+n <= len(candidates); from++ {
			run, mean := candidates[from:from+n], 0.0
			for _, c := range run {
				mean += profiles[c].sum / float64(profiles[c].unit)
			}
			if math.Abs(mean-1) < 0.2 && a.addUp(run) {
				sets, candidates = append(sets, run), slices.Concat(candidates[:from], candidates[from+n:])
				from--
			}
		}
	}
	return sets
}

// logitSets goes by names, since any numbers could be logits.
func (a *Answers) logitSets(candidates []int) (sets [][]int) {
	for _, g := range a.groupsOf(candidates) {
		known := slices.ContainsFunc(sets, func(set []int) bool { return slices.Equal(set, g.columns) })
		if g.says(probabilityAffixes) && !known && !a.addUp(g.columns) {
			sets = append(sets, g.columns)
		}
	}
	if len(sets) == 0 && len(candidates) > 1 {
		return [][]int{candidates}
	}
	return sets
}

func (a *Answers) addUp(columns []int) bool {
	return len(columns) > 1 && a.addsUp(a.columnForm(columns, affix{}))
}

// addsUp reports whether most rows of the sample hold probabilities in this form.
func (a *Answers) addsUp(f *form) bool {
	values := make([]float64, len(f.keys))
	return a.mostly(func(row sheet.Row) bool { return f.read(row, values) == nil && wire.Rescale(wire.Choice, values) })
}

// bestAffix returns what the names of columns have around their options. It is the one that leaves the
// most known answers and labels, since card_lost and card_stolen may well be the options' own names.
func (a *Answers) bestAffix(columns []int, labels []string) (best affix) {
	names, known := a.headings(columns), map[string]bool{}
	for _, word := range slices.Concat(labels, a.knownAnswers()) {
		known[plain(word)] = true
	}
	most := -1
	for _, around := range append([]affix{{}}, affixesOf(names[0])...) {
		keys := around.cutAll(names)
		if slices.Contains(keys, "") {
			continue
		}
		points := 4 * len(keep(keys, func(key string) bool { return known[plain(key)] }))
		if numbers(keys) != nil {
			points++
		}
		if around.says(probabilityAffixes) {
			points += 2
		}
		if points > most {
			best, most = around, points
		}
	}
	return best
}
