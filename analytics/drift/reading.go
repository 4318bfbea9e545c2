package drift

import (
	"maps"
	"math"
	"slices"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/shift"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// maxOfSegment keeps the readings of a hundred segments within one document.
const maxOfSegment = 2000

// A Reading is some answers as the gate sees them. It is stored with a policy.
type Reading struct {
	Scalars        []float64      `json:"scalars"`
	Tops           map[string]int `json:"tops,omitempty"`  // how often each option was the likeliest, by its JSON; none for a family
	PredictedError float64        `json:"predicted_error"` // the share of likeliest answers that are wrong, if the fit holds
	ECE            float64        `json:"ece,omitempty"`   // of the fit's map, by equal mass, where the answers have labels

	Segments []*Reading `json:"segments,omitempty"` // for a policy with segments by tag, in its order
}

// ReadSample reads the items that a policy was learned from, given its fit's map.
func ReadSample(q *wire.Question, p *gate.Policy, fit gate.Calibration, items *labeled.Set) (*Reading, error) {
	r := lensOf(q, p, fit).read(items)
	for i, part := range parts(p, items) {
		m, err := calibrate.Measure(spread(part, mostCalibrated), fit)
		if err != nil {
			return nil, err
		}
		r.part(i).ECE = m.ECEEqualMass
	}
	return r, nil
}

// parts returns the items, and then those of each of the policy's segments by tag. p may be nil.
func parts(p *gate.Policy, items *labeled.Set) []*labeled.Set {
	all := []*labeled.Set{items}
	if p == nil || p.Segments == nil {
		return all
	}
	for range len(p.Segments.Values) + 1 {
		all = append(all, &labeled.Set{Type: items.Type})
	}
	for i := range items.Len() {
		it := items.Item(i)
		_, segment := p.RulesFor(it.Tag)
		all[1+segment].Append(it)
	}
	return all
}

// part returns the reading of the ith of parts.
func (r *Reading) part(i int) *Reading {
	if i == 0 {
		return r
	}
	return r.Segments[i-1]
}

// spread returns up to n of the items, evenly spaced.
func spread(items *labeled.Set, n int) *labeled.Set {
	if items.Len() <= n {
		return items
	}
	some := &labeled.Set{Type: items.Type}
	for i := range n {
		some.Append(items.Item(i * items.Len() / n))
	}
	return some
}

// A lens is how a policy reads an answer, or how one probably would.
type lens struct {
	question         *wire.Question
	policy           *gate.Policy // or nil
	calibration, fit gate.Calibration
	scalar           gate.Scalar
}

func lensOf(q *wire.Question, p *gate.Policy, fit gate.Calibration) lens {
	usual := map[wire.Type]gate.Scalar{wire.Noul: gate.ScalarP, wire.Choice: gate.ScalarTop, wire.Score: gate.Tail(q.Len() / 2)}
	l := lens{q, p, gate.Calibration{Method: gate.Identity}, fit, usual[q.Type()]}
	if p == nil {
		return l
	}
	l.calibration = p.Calibration
	if len(p.Rules) > 0 {
		l.scalar = p.Rules[0].Scalar
	}
	return l
}

func (g *Group) lens() lens {
	if g.Active == nil {
		return lensOf(g.Question, nil, gate.Calibration{Method: gate.Identity})
	}
	return lensOf(g.Question, g.Active.Policy, g.Active.Fit)
}

func (l lens) read(items *labeled.Set) *Reading {
	r := l.readPart(spread(items, shift.MaxSide))
	for _, segment := range parts(l.policy, items)[1:] {
		r.Segments = append(r.Segments, l.readPart(spread(segment, maxOfSegment)))
	}
	return r
}

func (l lens) readPart(items *labeled.Set) *Reading {
	r := &Reading{Tops: map[string]int{}}
	var p []float64
	for i := range items.Len() {
		answer, _ := items.At(i)
		var valid bool
		p, valid = l.calibration.Append(p[:0], items.Type, answer)
		if !valid {
			continue
		}
		// Equal answers must tie, whether or not they were divided by their sum before.
		r.Scalars = append(r.Scalars, math.Round(l.scalar.Read(p)*1e12)/1e12)
		// A family's options change by design.
		if items.Type == wire.Choice && !l.question.IsFamily() {
			top, _ := l.question.Top(answer)
			r.Tops[top.JSON()]++
		}
		p, _ = l.fit.Append(p[:0], items.Type, answer)
		if items.Type == wire.Noul {
			p = append(p, 1-p[0])
		}
		r.PredictedError += 1 - slices.Max(p)
	}
	r.PredictedError /= float64(max(len(r.Scalars), 1))
	return r
}

// tops lists each answer's likeliest option.
func (r *Reading) tops() (options []string) {
	for _, option := range slices.Sorted(maps.Keys(r.Tops)) {
		options = append(options, slices.Repeat([]string{option}, r.Tops[option])...)
	}
	return options
}
