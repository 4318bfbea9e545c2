package shift

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// oddsRatios are the rises in the odds of an error that LowerBound bets on.
var oddsRatios = [...]float64{1.2, 1.5, 2, 3, 6, 20}

// LowerBound returns the lower end of a confidence sequence for an error rate,
// after n items of which some were wrong. With probability 1 − delta it stays at
// or below the true rate for ever, so it may be looked at as often as one likes.
// It depends on the counts alone, not on the order in which labels came.
//
// For a rate m, the mean of the likelihood ratios against the higher rates above
// is a supermartingale while the true rate is at most m. By Ville's inequality
// it then reaches 1/delta with probability delta at most.
func LowerBound(wrong, n int, delta float64) float64 {
	refuted := func(m float64) bool {
		var logs [len(oddsRatios)]float64
		for i, r := range oddsRatios {
			logs[i] = float64(wrong)*math.Log(r) - float64(n)*math.Log1p(m*(r-1))
		}
		return floats.LogSumExp(logs[:]) >= math.Log(float64(len(logs))/delta)
	}
	lo, hi := 0.0, 1.0
	for range 40 {
		if middle := (lo + hi) / 2; refuted(middle) {
			lo = middle
		} else {
			hi = middle
		}
	}
	return lo
}
