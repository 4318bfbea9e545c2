package drift

import (
	"maps"
	"math"
	"slices"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A Reading is some answers as the gate sees them. It is stored with a policy.
type Reading struct {
	Scalars        []float64      `json:"scalars"`
	Tops           map[string]int `json:"tops,omitempty"`  // how often each option was the likeliest, by its JSON
	PredictedError float64        `json:"predicted_error"` // the share of likeliest answers that are wrong, if the calibration holds
}

// ReadSample reads an even spread of the items that a policy was learned from.
// A family's items do not name their options, so its reading has no Tops.
func ReadSample(q *wire.Question, p *gate.Policy, items *labeled.Set) *Reading {
	answers := make([]answer, min(items.Len(), shift.MaxSide))
	for i := range answers {
		a := &answers[i]
		a.Probabilities, _ = items.At(i * items.Len() / len(answers))
		if q.Type() == wire.Choice && !q.IsFamily() {
			top, _ := q.Top(a.Probabilities)
			a.Top = top.JSON()
		}
	}
	return read(q, p, answers)
}

// read takes a nil policy when there is none.
func read(q *wire.Question, policy *gate.Policy, answers []answer) *Reading {
	r := &Reading{Tops: map[string]int{}}
	calibration, scalar := lens(q, policy)
	var p []float64
	for _, a := range answers {
		var valid bool
		if p, valid = calibration.Append(p[:0], q.Type(), a.Probabilities); !valid {
			continue
		}
		// Equal answers must tie, whether or not they were divided by their sum before.
		r.Scalars = append(r.Scalars, math.Round(scalar.Read(p)*1e12)/1e12)
		if a.Top != "" {
			r.Tops[a.Top]++
		}
		if q.Type() == wire.Noul {
			p = append(p, 1-p[0])
		}
		r.PredictedError += 1 - slices.Max(p)
	}
	r.PredictedError /= float64(max(len(r.Scalars), 1))
	return r
}

// lens returns how the policy reads an answer, or how one probably would.
func lens(q *wire.Question, p *gate.Policy) (gate.Calibration, gate.Scalar) {
	if p != nil && len(p.Rules) > 0 {
		return p.Calibration, p.Rules[0].Scalar
	}
	scalars := map[wire.Type]gate.Scalar{wire.Noul: gate.ScalarP, wire.Choice: gate.ScalarTop, wire.Score: gate.Tail(q.Len() / 2)}
	return gate.Calibration{Method: gate.Identity}, scalars[q.Type()]
}

// tops lists each answer's likeliest option.
func (r *Reading) tops() (options []string) {
	for _, option := range slices.Sorted(maps.Keys(r.Tops)) {
		options = append(options, slices.Repeat([]string{option}, r.Tops[option])...)
	}
	return options
}
