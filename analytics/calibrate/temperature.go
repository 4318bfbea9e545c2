package calibrate

import (
	"math"
	"slices"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// temperature learns the T with the lowest log loss, which is convex in 1/T.
// The n labels are smoothed by 1/(n+2), as in the rule of succession, so that
// a model that made no mistake is not sharpened without end. A label that was
// not on the list has the same loss at every T, and so no say.
func temperature(s *labeled.Set) learner {
	logs := logRatios(s)
	slope := 1.0 // each fit starts from the last, which saves most of its steps
	return func(heldOut int) gate.Calibration {
		var n, ofLabels, ofOthers float64
		for i := range logs.Len() {
			z, label := logs.At(i)
			if i%folds == heldOut || label == labeled.Unlisted {
				continue
			}
			n++
			ofLabels += z[label]
			for class, v := range z {
				if class != label {
					ofOthers += v / float64(len(z)-1)
				}
			}
		}
		observed := ofLabels + (ofOthers-ofLabels)/(n+2)

		slope = minimize(minSlope, maxSlope, slope, func(slope float64) (first, second float64) {
			for i := range logs.Len() {
				if z, label := logs.At(i); i%folds != heldOut && label != labeled.Unlisted {
					mean, variance := moments(z, slope)
					first += mean
					second += variance
				}
			}
			return first - observed, second
		})
		return gate.Calibration{Method: gate.Temperature, Temperature: 1 / slope}
	}
}

// logRatios returns the items with each class's probability replaced by the
// logarithm of its ratio to the largest. Yes and no are two classes.
func logRatios(s *labeled.Set) *labeled.Set {
	logs := new(labeled.Set)
	var z []float64
	for i := range s.Len() {
		p, label := s.At(i)
		z = z[:0]
		if s.Type == wire.Noul {
			z = append(z, 1-p[0])
		}
		z = append(z, p...)
		largest := clamp(slices.Max(z))
		for class, v := range z {
			z[class] = math.Log(clamp(v) / largest)
		}
		logs.Add(z, label)
	}
	return logs
}

// moments returns the mean and variance of z under softmax(slope·z).
func moments(z []float64, slope float64) (mean, variance float64) {
	var total, squares float64
	previous, weight := 0.0, 1.0 // a long answer is mostly runs of one value
	for _, v := range z {
		if v != previous {
			previous, weight = v, math.Exp(slope*v)
		}
		total += weight
		mean += weight * v
		squares += weight * v * v
	}
	mean /= total
	return mean, max(squares/total-mean*mean, 0)
}
