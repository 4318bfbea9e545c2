// Package phrase puts rules, calibrations and metrics into words, the same for
// the command line and the console. What it returns is plain text that may
// quote a user's, so the caller escapes it.
package phrase

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// Threshold shows four digits of a value's distance from the nearer end, where
// thresholds crowd.
func Threshold(t float64) string {
	decimals := 4
	for gap := min(t, 1-t); gap > 0 && gap < 0.01 && decimals < 16; gap *= 10 {
		decimals++
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(t, 'f', decimals, 64), "0"), ".")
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

// Condition says when a rule fires.
func Condition(r *gate.Rule) string {
	if r == nil {
		return "-"
	}
	op := " ≥ "
	if r.Op == gate.Below {
		op = " < "
	}
	parts := []string{Scalar(r.Scalar) + op + Threshold(r.Threshold)}
	for _, own := range r.PerOption {
		parts = append(parts, Threshold(own.Threshold)+" for "+own.Value.JSON())
	}
	return strings.Join(parts, ", or ")
}

// wrong gives a rule's errors.
func wrong(m gate.RuleMetrics) string {
	if m.Rate == nil {
		return "-"
	}
	text := fmt.Sprintf("%s of %d", Percent(*m.Rate), m.Fired)
	if m.Unlabeled > 0 {
		text += fmt.Sprintf(" (%d with no label)", m.Unlabeled)
	}
	return text
}

// A Measure is a column or a row of a table of metrics.
type Measure struct {
	Name string
	read func(*gate.Metrics) string
}

// Of takes nil for a hand-written policy, which has no metrics.
func (m Measure) Of(metrics *gate.Metrics) string {
	if metrics == nil {
		return "-"
	}
	return m.read(metrics)
}

// Measures returns those that apply to any of the metrics.
func Measures(all ...*gate.Metrics) []Measure {
	list := []Measure{
		{"automated", func(m *gate.Metrics) string { return Percent(m.Automated) }},
		{"escalated", func(m *gate.Metrics) string { return Percent(m.Escalated) }},
	}
	optional := func(name string, read func(*gate.Metrics) string) {
		if m := (Measure{name, read}); slices.ContainsFunc(all, func(one *gate.Metrics) bool { return m.Of(one) != "-" }) {
			list = append(list, m)
		}
	}
	for _, id := range []string{"accept", "block", "select"} {
		optional("wrong "+id+"s", func(m *gate.Metrics) string { return wrong(m.Rules[id]) })
	}
	optional("bad cases accepted", func(m *gate.Metrics) string {
		if m.MissRate == nil {
			return "-"
		}
		return Percent(*m.MissRate)
	})
	optional("cost per 1000", func(m *gate.Metrics) string {
		if m.ExpectedCostPer1000 == nil {
			return "-"
		}
		return fmt.Sprintf("%.2f", *m.ExpectedCostPer1000)
	})
	return list
}

// Calibration says what a calibration corrects.
func Calibration(c gate.Calibration) string {
	switch {
	case c.Method == gate.Identity:
		return "No calibration did better than the model's own probabilities, so they are used as they are."
	case c.Method == gate.Temperature && c.Temperature > 1:
		return fmt.Sprintf("The model is too sure of itself. A temperature of %.3g corrects that.", c.Temperature)
	case c.Method == gate.Temperature:
		return fmt.Sprintf("The model is not sure enough of itself. A temperature of %.3g corrects that.", c.Temperature)
	}
	return fmt.Sprintf("The model's probabilities are corrected by the %s method.", c.Method)
}

// Rules says what a policy does, a sentence for each step.
func Rules(p *gate.Policy) (sentences []string) {
	for _, rule := range p.Rules {
		sentences = append(sentences, fmt.Sprintf("%s when the calibrated %s.", rule.Action, Condition(&rule)))
	}
	for _, option := range p.OptionActions {
		sentences = append(sentences, fmt.Sprintf("BLOCK in place of selecting %s.", option.JSON()))
	}
	if p.AuditFraction > 0 {
		return append(sentences, fmt.Sprintf("ESCALATE the rest, and %s of all cases for audit.", Percent(p.AuditFraction)))
	}
	return append(sentences, "ESCALATE the rest.")
}
