package wire

import (
	"math"
	"slices"
)

const (
	// slack keeps a sum such as 0.999 from failing by the rounding of its own arithmetic.
	slack = 1e-12
	// tolerance is how far from 1 the sum of a record's probabilities may be.
	tolerance = 1e-3 + slack

	// How far rounding may have moved a value out of [0, 1], any sum, and the
	// sum of values that have few decimals.
	maxOvershoot  = 1e-3 + slack
	maxSumError   = 0.005 + slack
	maxRoundedOff = 0.2 + slack
)

// SumProbabilities returns what p must be divided by before any use. It is not
// ok if a value is outside [0, 1] or the sum is more than 0.001 from 1.
func SumProbabilities(t Type, p []float64) (sum float64, ok bool) {
	for _, v := range p {
		if !isProbability(v) {
			return 0, false
		}
		sum += v
	}
	if t == Noul {
		return 1, len(p) == 1
	}
	return sum, math.Abs(sum-1) <= tolerance
}

func isProbability(v float64) bool { return 0 <= v && v <= 1 }

// Rescale makes up, in place, for honest rounding in a vendor's answer or a
// file. It reports whether p then passes [SumProbabilities]. Values that pass
// as they are do not change, and nor do those that cannot be made to.
//
// A value within 0.001 outside [0, 1] is clamped. The values are divided by
// their sum if that is off by at most 0.005 or, when all have d decimals, by
// half a unit of the last for each value, up to 0.2.
func Rescale(t Type, p []float64) bool {
	if _, ok := SumProbabilities(t, p); ok {
		return true
	}
	sum := 0.0
	for _, v := range p {
		if !(-maxOvershoot <= v && v <= 1+maxOvershoot) {
			return false
		}
		sum += clamp(v)
	}
	off := math.Abs(sum - 1)
	switch scale := decimalScale(p); {
	case t == Noul && len(p) != 1:
		return false
	case t == Noul || off <= tolerance:
		divide(p, 1)
	case scale > 0 && off <= min(float64(len(p))/2/scale+slack, maxRoundedOff):
		// Whole units divide with no error of their own.
		for i, v := range p {
			p[i] = math.Round(clamp(v)*scale) / math.Round(sum*scale)
		}
	case off <= maxSumError:
		divide(p, sum)
	default:
		return false
	}
	return true
}

func clamp(v float64) float64 { return min(max(v, 0), 1) }

func divide(p []float64, by float64) {
	for i, v := range p {
		p[i] = clamp(v) / by
	}
}

// decimalScale returns 10^d for the fewest decimals d that all of p can be
// written with, or 0. Past four, [MaxOptions] values stay within maxSumError.
func decimalScale(p []float64) float64 {
	for scale := 10.0; scale <= 1e4; scale *= 10 {
		finer := func(v float64) bool {
			units := float64(clamp(v) * scale) // The conversion rules out a fused multiply-add.
			return math.Abs(units-math.Round(units)) > 1e-9
		}
		if !slices.ContainsFunc(p, finer) {
			return scale
		}
	}
	return 0
}
