package sample

import "testing"

// SetLimits lowers the sizes past which a sample is thinned, until the test ends.
func SetLimits(t *testing.T, items, probabilities uint64) {
	t.Helper()
	oldItems, oldProbabilities := maxItems, maxProbabilities
	maxItems, maxProbabilities = items, probabilities
	t.Cleanup(func() { maxItems, maxProbabilities = oldItems, oldProbabilities })
}
