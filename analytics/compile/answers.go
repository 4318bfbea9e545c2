package compile

import (
	"math"
	"slices"
	"sort"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// decidable returns the items that the gate would decide, each divided by its
// sum exactly once. A second division could move the last bit, and the scalar
// would no longer be the gate's. As a rule it returns s itself.
func decidable(s *labeled.Set) *labeled.Set {
	if s == nil {
		return new(labeled.Set)
	}
	divided := func(p []float64) bool {
		sum, ok := wire.SumProbabilities(s.Type, p)
		return ok && math.Abs(sum-1) <= float64(len(p))*0x1p-52
	}
	ready := true
	for i := 0; ready && i < s.Len(); i++ {
		ready = divided(s.Item(i).P)
	}
	if ready {
		return s
	}
	out, identity := &labeled.Set{Type: s.Type}, gate.Calibration{Method: gate.Identity}
	for i := range s.Len() {
		it, ok := s.Item(i), true
		if !divided(it.P) {
			it.P, ok = identity.Append(nil, s.Type, it.P)
		}
		if ok {
			out.Append(it)
		}
	}
	return out
}

// calibrate returns decidable items as a policy's rules see them.
func calibrate(s *labeled.Set, c gate.Calibration) *labeled.Set {
	if isIdentity(c) {
		return s
	}
	out := &labeled.Set{Type: s.Type}
	var mapped []float64
	for i := range s.Len() {
		it := s.Item(i)
		mapped, _ = c.Append(mapped[:0], s.Type, it.P)
		it.P = mapped
		out.Append(it)
	}
	return out
}

func isIdentity(c gate.Calibration) bool { return c.Method == gate.Identity || c.Method == "" }

// calibrateYes maps one P(yes).
func calibrateYes(c gate.Calibration, p float64) float64 {
	mapped, _ := c.Append(nil, wire.Noul, []float64{p})
	return mapped[0]
}

// rawYes returns the least P(yes) that a rising map takes to level or above.
// If there is none, it returns a number above 1.
func rawYes(c gate.Calibration, level float64) float64 {
	// Positive floats are in the order of their bits.
	return math.Float64frombits(uint64(sort.Search(int(math.Float64bits(1))+1, func(bits int) bool {
		return calibrateYes(c, math.Float64frombits(uint64(bits))) >= level
	})))
}

func top(p []float64) int { return slices.Index(p, slices.Max(p)) }
