// Package labeled holds answers with their true labels, laid out so that
// millions of them take little memory. It is what the sample hands to the
// statistics.
package labeled

import "trimset.dev/trimset/wire"

// None is the label of an item that has none.
const None = -1

// A Set is a list of answers to questions of one type.
//
// A label is a class: 1 for yes and 0 for no, or the index of an option or a
// level. In a family it is the index in that answer's own list of options.
type Set struct {
	Type wire.Type

	values []float64
	ends   []uint32 // of each item's part of values
	labels []int16
}

// Add appends an answer whose probabilities have been divided by their sum. For
// yes or no there is only P(yes). It copies them.
func (s *Set) Add(probabilities []float64, label int) {
	s.values = append(s.values, probabilities...)
	s.ends = append(s.ends, uint32(len(s.values)))
	s.labels = append(s.labels, int16(label))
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
func (s *Splits) All() *Set {
	all := &Set{Type: s.Tune.Type}
	for _, split := range []*Set{&s.Fit, &s.Tune, &s.Eval} {
		for i := range split.Len() {
			all.Add(split.At(i))
		}
	}
	return all
}
