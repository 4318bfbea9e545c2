// Package phrase puts rules, calibrations and metrics into words, the same for
// the command line and the console. What it returns is plain text that may
// quote a user's, so the caller escapes it.
package phrase

import (
	"fmt"
	"strconv"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/gate"
)

// Percent keeps a small share from reading as none.
func Percent(share float64) string {
	if share > 0 && share < 0.001 {
		return strconv.FormatFloat(100*share, 'g', 2, 64) + "%"
	}
	if share > 0 && share < 0.1 {
		return fmt.Sprintf("%.2f%%", 100*share)
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// Scalar names the number that a rule reads.
func Scalar(s gate.Scalar) string {
	if level, ok := s.Level(); ok {
		return fmt.Sprintf("P(level ≥ %d)", level)
	}
	if s == gate.ScalarTop {
		return "P(top option)"
	}
	return "P(yes)"
}

// Calibration says what a calibration corrects.
func Calibration(c gate.Calibration) string {
	switch {
	case c.Method == gate.Identity:
		return fmt.Sprintf("The model's probabilities are left as they are: correcting them takes %d labels, and a map that does better.", calibrate.MinLabels)
	case c.Method == gate.Temperature && c.Temperature > 1:
		return fmt.Sprintf("The model is too sure of itself. A temperature of %.3g corrects that.", c.Temperature)
	case c.Method == gate.Temperature:
		return fmt.Sprintf("The model is not sure enough of itself. A temperature of %.3g corrects that.", c.Temperature)
	}
	return fmt.Sprintf("The model's probabilities are corrected by the %s method.", c.Method)
}
