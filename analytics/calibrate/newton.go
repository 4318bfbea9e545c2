package calibrate

import "math"

// The bounds on the factor by which a map multiplies log-odds. Beyond them,
// answers that differ would be mapped too close together for a threshold.
const (
	minSlope = 0.01
	maxSlope = 20
)

// minimize returns where in [lo, hi] a convex function is least, given its
// first two derivatives and a guess. It is Newton's method, which halves the
// interval instead when a step would leave it.
func minimize(lo, hi, x float64, derivatives func(x float64) (first, second float64)) float64 {
	const maxSteps, tolerance = 60, 1e-7
	for range maxSteps {
		first, second := derivatives(x)
		switch {
		case first == 0:
			return x
		case first > 0:
			hi = x
		default:
			lo = x
		}
		next := x - first/second
		if inside := lo <= next && next <= hi; !inside {
			next = (lo + hi) / 2
		}
		if math.Abs(next-x) < tolerance {
			return next
		}
		x = next
	}
	return x
}
