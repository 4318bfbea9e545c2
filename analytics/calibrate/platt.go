package calibrate

import (
	"math"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
)

// No intercept need exceed the steepest slope's log-odds at the gate's clamp
// by more than the log-odds of the rarest class.
const maxIntercept = maxSlope*14 + 30

// platt learns a logistic regression on the log-odds. Its targets are Platt's
// (1999), short of 0 and 1 by the rule of succession, so that the best fit is
// finite even when the classes do not overlap or one is absent.
func platt(s *labeled.Set) learner {
	slope, intercept := 1.0, 0.0 // each fit starts from the last
	return func(heldOut int) gate.Calibration {
		r := newRegression(s, heldOut)

		// The least loss at each slope is convex in the slope, so two searches
		// along one line each find the least of all, within the slope's bounds.
		var at gradient
		fitIntercept := func(slope float64) {
			intercept = minimize(-maxIntercept, maxIntercept, intercept, func(intercept float64) (float64, float64) {
				at = r.gradient(slope, intercept)
				return at.i, at.ii
			})
		}
		slope = minimize(minSlope, maxSlope, slope, func(slope float64) (float64, float64) {
			fitIntercept(slope)
			return at.s, max(at.ss-at.si*at.si/at.ii, 0)
		})
		fitIntercept(slope)
		return gate.Calibration{Method: gate.Platt, A: -slope, B: -intercept}
	}
}

// A regression holds the log-odds of the items that were no, then of those that
// were yes.
type regression [2][]float64

func newRegression(s *labeled.Set, heldOut int) (r regression) {
	for i := range s.Len() {
		if i%folds != heldOut {
			p, label := s.At(i)
			yes := clamp(p[0])
			r[label] = append(r[label], math.Log(yes/(1-yes)))
		}
	}
	return r
}

// A gradient holds the loss's first and second derivatives by the slope (s) and
// the intercept (i).
type gradient struct{ s, i, ss, si, ii float64 }

func (r *regression) gradient(slope, intercept float64) (g gradient) {
	no, yes := float64(len(r[0])), float64(len(r[1]))
	for label, target := range [2]float64{1 / (no + 2), (yes + 1) / (yes + 2)} {
		for _, x := range r[label] {
			p := 1 / (1 + math.Exp(-slope*x-intercept))
			miss, weight := p-target, p*(1-p)
			g.s += miss * x
			g.i += miss
			g.ss += weight * x * x
			g.si += weight * x
			g.ii += weight
		}
	}
	return g
}
