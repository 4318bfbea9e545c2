package labeled

import (
	"slices"

	"trimset.dev/trimset/gate"
)

// Refutes reports whether the rule would be wrong to fire on an answer with
// this label. With no label it might be, and that counts as wrong.
func Refutes(rule *gate.Rule, calibrated []float64, label int) bool {
	if label == None || label == Unlisted {
		return true
	}
	if rule.Scalar == gate.ScalarTop {
		return label != slices.Index(calibrated, slices.Max(calibrated))
	}
	level, isScore := rule.Scalar.Level()
	if !isScore {
		level = 1 // yes
	}
	return (label >= level) != (rule.Op == gate.AtLeast)
}
