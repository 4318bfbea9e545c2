package compile

// Starts returns the starts of the walk over n independent items.
func Starts(alpha, delta float64, n int) []float64 {
	return test{procedure: multiStart, alpha: alpha}.starts(float64(n), delta)
}
