// Package stats holds the exact binomial statistics that guarantees and
// intervals rest on. None of it uses a normal approximation, which fails just
// where errors are rare.
package stats

import "gonum.org/v1/gonum/mathext"

// BinomialCDF returns the chance of at most k successes in n trials that each
// succeed with chance p, which must be in [0, 1]. Around the mean of
// millions of trials it has six correct digits, and more in the tails.
func BinomialCDF(k, n int, p float64) float64 {
	return BinomialAtMost(float64(k), float64(n), p)
}

// BinomialAtMost is BinomialCDF for counts that need not be whole, such as
// those divided by a design effect.
func BinomialAtMost(k, m, p float64) float64 {
	switch {
	case k < 0:
		return 0
	case k >= m:
		return 1
	}
	return mathext.RegIncBeta(m-k, k+1, 1-p)
}

// BinomialAtLeast returns the chance of k or more successes in m trials. The
// counts need not be whole. It keeps its digits however small the chance is.
func BinomialAtLeast(k, m, p float64) float64 {
	switch {
	case k <= 0:
		return 1
	case k > m:
		return 0
	}
	return mathext.RegIncBeta(k, m-k+1, p)
}

// ClopperPearson returns the exact two-sided interval for the chance of
// success, given k successes in n trials. With no trials it is [0, 1].
// confidence must be between 0 and 1.
func ClopperPearson(k, n int, confidence float64) (lo, hi float64) {
	tail := (1 - confidence) / 2
	lo, hi = 0, 1
	if k > 0 {
		lo = mathext.InvRegIncBeta(float64(k), float64(n-k+1), tail)
	}
	if k < n {
		hi = mathext.InvRegIncBeta(float64(k+1), float64(n-k), 1-tail)
	}
	return lo, hi
}

// BinomialTest returns the exact two-sided p-value of k successes in n trials,
// as twice the smaller tail.
func BinomialTest(k, n int, p float64) float64 {
	return min(1, 2*BinomialCDF(k, n, p), 2*BinomialCDF(n-k, n, 1-p))
}
