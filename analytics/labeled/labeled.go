// Package labeled holds answers with their true labels, laid out so that
// millions of them take little memory. It is what the sample hands to the
// statistics.
package labeled

import (
	"slices"

	"trimset.dev/trimset/wire"
)

// The labels that are no class.
const (
	None     = -1 // the item has no label
	Unlisted = -2 // in a family, the right option was not on the list, so every option is wrong
)

// MaxItems is the most that a sample holds.
const MaxItems = 2_000_000

// An Item is an answer with its label.
type Item struct {
	// P has been divided by its sum. For yes or no it holds only P(yes).
	P []float64
	// Label is a class: 1 for yes and 0 for no, or the index of an option or a
	// level. In a family it is the index in this answer's own list of options.
	Label int
	// Case is equal for items that may fail together, and 0 for one that stands alone.
	Case uint64
	// Tag is the value, in NFC, of the tag that segments go by, or "".
	Tag string
	// Second is the answer of a cascade's second model, as P is the first's, or nil.
	Second []float64
}

// A Set is a list of answers to questions of one type.
type Set struct {
	Type wire.Type

	values []float64
	ends   []uint32 // of each item's part of values
	labels []int16
	cases  []uint64 // up to the last item that has one
	tags   []string // likewise

	seconds [][]float64 // likewise
}

// Add appends an item that has no case and no tag. It copies the probabilities.
func (s *Set) Add(probabilities []float64, label int) {
	s.values = append(s.values, probabilities...)
	s.ends = append(s.ends, uint32(len(s.values)))
	s.labels = append(s.labels, int16(label))
}

// Append appends a copy of an item.
func (s *Set) Append(it Item) {
	s.cases = setAt(s.cases, s.Len(), it.Case)
	s.tags = setAt(s.tags, s.Len(), it.Tag)
	if it.Second != nil {
		s.seconds = append(append(s.seconds, make([][]float64, s.Len()-len(s.seconds))...), slices.Clone(it.Second))
	}
	s.Add(it.P, it.Label)
}

// Seconds returns the same items with the second model's answers for their own.
func (s *Set) Seconds() *Set {
	seconds := &Set{Type: s.Type}
	for i := range s.Len() {
		it := s.Item(i)
		it.P, it.Second = it.Second, nil
		seconds.Append(it)
	}
	return seconds
}

// Item returns item i. Its probabilities belong to the set.
func (s *Set) Item(i int) Item {
	p, label := s.At(i)
	return Item{P: p, Label: label, Case: valueAt(s.cases, i), Tag: valueAt(s.tags, i), Second: valueAt(s.seconds, i)}
}

// setAt stores v at an index past the end of column, unless it is zero.
func setAt[T comparable](column []T, i int, v T) []T {
	if v == *new(T) {
		return column
	}
	return append(append(column, make([]T, i-len(column))...), v)
}

func valueAt[T any](column []T, i int) (v T) {
	if i < len(column) {
		return column[i]
	}
	return v
}

// Len returns the number of items.
func (s *Set) Len() int { return len(s.labels) }

// At returns item i. Its probabilities belong to the set.
func (s *Set) At(i int) (probabilities []float64, label int) {
	var start uint32
	if i > 0 {
		start = s.ends[i-1]
	}
	return s.values[start:s.ends[i]:s.ends[i]], int(s.labels[i])
}

// Labeled returns the number of items that have a label.
func (s *Set) Labeled() (n int) {
	for _, label := range s.labels {
		if label != None {
			n++
		}
	}
	return n
}

// The shares of a sample in each split. A calibration map has few parameters,
// and every label kept from tuning is traffic that cannot be automated.
const (
	FitShare  = 0.2
	TuneShare = 0.7
	EvalShare = 0.1
)

// Splits is a sample in three parts that share no item: one to fit the
// calibration, one to choose the thresholds, and one to report on both.
type Splits struct {
	Fit, Tune, Eval Set
}

// NewSplits returns empty splits for answers of a type.
func NewSplits(t wire.Type) *Splits {
	return &Splits{Fit: Set{Type: t}, Tune: Set{Type: t}, Eval: Set{Type: t}}
}

// For returns the split for u, a number drawn evenly from [0, 1).
func (s *Splits) For(u float64) *Set {
	switch {
	case u < FitShare:
		return &s.Fit
	case u < FitShare+TuneShare:
		return &s.Tune
	}
	return &s.Eval
}

// Labeled returns the number of items that have a label.
func (s *Splits) Labeled() int { return s.Fit.Labeled() + s.Tune.Labeled() + s.Eval.Labeled() }

// All returns a copy of every item, as one set.
func (s *Splits) All() *Set { return Join(&s.Fit, &s.Tune, &s.Eval) }

// Join returns a copy of the items of one or more sets.
func Join(sets ...*Set) *Set {
	all := &Set{Type: sets[0].Type}
	for _, s := range sets {
		for i := range s.Len() {
			all.Append(s.Item(i))
		}
	}
	return all
}
