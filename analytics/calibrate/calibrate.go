// Package calibrate fits the map from a model's probabilities to ones that
// match how often it is right, and measures what the map gains.
//
// The same items in the same order give the same result, and the gate accepts
// every map. Thresholds are chosen afterwards on the mapped values, so no map
// is flat or reversed, however little the labels say: it keeps the likeliest
// option, and the order of yes-or-no answers.
//
// The method is the one with the lowest log loss in 5-fold cross-validation.
package calibrate

import (
	"errors"
	"fmt"
	"math"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// MinLabels is the least number of labels, in all splits together, for a map
// other than the identity.
const MinLabels = 200

// ErrNoLabels reports a sample in which no item has a label.
var ErrNoLabels = errors.New("a fit needs a label, and the sample has none")

const (
	folds  = 5  // item i is in fold i % folds
	noFold = -1 // leaves no item out

	// Log losses closer than this are a tie. The gate's clamp alone moves one
	// by 1e-6.
	tie = 1e-5
)

// A Result holds the members of a fit document that come from the labels.
type Result struct {
	Calibration gate.Calibration  `json:"calibration"`
	Selection   Selection         `json:"selection"`
	Metrics     Compared[Metrics] `json:"metrics"`
	Reliability Compared[[]Bin]   `json:"reliability"`
}

// A Selection shows why a method was chosen. It has no folds when there were
// too few labels to choose.
type Selection struct {
	Folds   int                     `json:"cv_folds"`
	LogLoss map[gate.Method]float64 `json:"cv_log_loss"`
}

// Compared holds a measure of the evaluation split, without and with the map.
type Compared[T any] struct {
	Raw        T `json:"raw"`
	Calibrated T `json:"calibrated"`
}

// A learner fits one method to its items, less those of one fold.
type learner func(heldOut int) gate.Calibration

func identity(int) gate.Calibration { return gate.Calibration{Method: gate.Identity} }

// Fit chooses and fits a map on the fit split, and measures it on the
// evaluation split. It skips items without a label. family says that the
// options differ from item to item.
func Fit(s *labeled.Splits, family bool) (*Result, error) {
	labels := s.Labeled()
	if labels == 0 {
		return nil, ErrNoLabels
	}
	fit, err := withLabels(&s.Fit)
	if err != nil {
		return nil, fmt.Errorf("reading the fit split: %w", err)
	}
	eval, err := withLabels(&s.Eval)
	if err != nil {
		return nil, fmt.Errorf("reading the evaluation split: %w", err)
	}
	r := Result{Calibration: identity(noFold), Selection: Selection{LogLoss: map[gate.Method]float64{}}}
	if labels >= MinLabels && fit.Len() >= folds {
		r.Calibration, r.Selection = choose(fit, family)
	}
	r.Metrics.Raw, r.Reliability.Raw = measure(eval, identity(noFold))
	r.Metrics.Calibrated, r.Reliability.Calibrated = measure(eval, r.Calibration)
	return &r, nil
}

// Measure says how well a map does on the items that have a label.
func Measure(s *labeled.Set, c gate.Calibration) (Metrics, error) {
	items, err := withLabels(s)
	if err != nil {
		return Metrics{}, err
	}
	m, _ := measure(items, c)
	return m, nil
}

// withLabels returns the items that have a label, all of which the gate can map.
func withLabels(all *labeled.Set) (*labeled.Set, error) {
	kept := &labeled.Set{Type: all.Type}
	for i := range all.Len() {
		p, label := all.At(i)
		if label == labeled.None {
			continue
		}
		if _, ok := wire.SumProbabilities(all.Type, p); !ok {
			return nil, fmt.Errorf("item %d has invalid probabilities", i)
		}
		classes := len(p)
		if all.Type == wire.Noul {
			classes = 2
		}
		if unlisted := label == labeled.Unlisted && all.Type == wire.Choice; !unlisted && (label < 0 || label >= classes) {
			return nil, fmt.Errorf("item %d has label %d, and only %d classes", i, label, classes)
		}
		kept.Add(p, label)
	}
	return kept, nil
}

func choose(s *labeled.Set, family bool) (gate.Calibration, Selection) {
	selection := Selection{Folds: folds, LogLoss: map[gate.Method]float64{}}
	simplestFirst := []learner{identity, temperature(s)}
	if s.Type == wire.Noul && !family {
		simplestFirst = append(simplestFirst, platt(s), isotonic(s))
	}
	best, lowest := learner(identity), math.Inf(1)
	for _, learn := range simplestFirst {
		method, loss := crossValidate(s, learn)
		selection.LogLoss[method] = loss
		if loss < lowest-tie {
			best, lowest = learn, loss
		}
	}
	return best(noFold), selection
}

// crossValidate returns the mean log loss of the items, each under the map that
// was fitted without its fold.
func crossValidate(s *labeled.Set, learn learner) (method gate.Method, loss float64) {
	var mapped []float64
	for fold := range folds {
		c := learn(fold)
		method = c.Method
		for i := fold; i < s.Len(); i += folds {
			p, label := s.At(i)
			mapped, _ = c.Append(mapped[:0], s.Type, p)
			loss += logLoss(s.Type, mapped, label)
		}
	}
	return method, loss / float64(s.Len())
}

// clamp keeps a logarithm finite, as the gate does.
func clamp(p float64) float64 {
	const epsilon = 1e-6
	return min(max(p, epsilon), 1-epsilon)
}
