package main

import "slices"

func median(values []float64) float64 { return quantile(values, 0.5) }

// quantile interpolates between the two nearest values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	position := q * float64(len(sorted)-1)
	i := int(position)
	return sorted[i] + (position-float64(i))*(sorted[min(i+1, len(sorted)-1)]-sorted[i])
}
