package phrase

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/gate"
)

// Condition says when a rule fires.
func Condition(r *gate.Rule) string {
	if r == nil {
		return "-"
	}
	when := func(threshold float64) string {
		if threshold == gate.Never {
			return "never"
		}
		return Scalar(r.Scalar) + comparison(r.Op, threshold)
	}
	if len(r.PerOption) == 0 {
		return when(r.Threshold)
	}
	var parts []string
	for _, own := range r.PerOption {
		parts = append(parts, when(own.Threshold)+" for "+own.Value.JSON())
	}
	return strings.Join(parts, ", ") + ", and " + when(r.Threshold) + " for the rest"
}

func comparison(op gate.Op, threshold float64) string {
	// A rule that ends at an answer has the next float as its threshold, which rounding would hide.
	last := math.Nextafter(threshold, -1)
	shown, _ := strconv.ParseFloat(compile.Threshold(last), 64)
	switch justAbove := shown == last && threshold > 0 && threshold < 1; {
	case op == gate.AtLeast && justAbove && len(compile.Threshold(last)) < len(strconv.FormatFloat(threshold, 'f', -1, 64)):
		return " > " + compile.Threshold(last)
	case op == gate.AtLeast:
		return " ≥ " + compile.Threshold(threshold)
	case justAbove:
		return " ≤ " + compile.Threshold(last)
	}
	return " < " + compile.Threshold(threshold)
}

// Calibrated reports whether a policy's thresholds are on another scale than the model's answers.
func Calibrated(p *gate.Policy) bool { return p.Calibration.Method != gate.Identity }

// TagValue names the decisions with a value of a tag, or with "" the rest.
func TagValue(tag, value string) string {
	if value == "" {
		return "any other " + tag + " or none"
	}
	return fmt.Sprintf("%s %q", tag, value)
}

// A segment is some of a policy's traffic, with the rules that can fire on it.
type segment struct {
	name  string
	rules []gate.Rule
}

// segments returns them in the order in which reports number them, or nil if there are none.
func segments(p *gate.Policy) (list []segment) {
	if s := p.Segments; s != nil {
		for _, own := range s.Values {
			list = append(list, segment{TagValue(s.Tag, own.Value), own.Rules})
		}
		return append(list, segment{TagValue(s.Tag, ""), s.Rest})
	}
	if p.Target == nil || p.Target.By == nil || len(p.Rules) == 0 {
		return nil
	}
	at := func(threshold float64) []gate.Rule {
		if threshold == gate.Never {
			return nil
		}
		rule := p.Rules[0]
		rule.Threshold, rule.PerOption = threshold, nil
		return []gate.Rule{rule}
	}
	for _, own := range p.Rules[0].PerOption {
		list = append(list, segment{"option " + own.Value.JSON(), at(own.Threshold)})
	}
	return append(list, segment{"any other option", at(p.Rules[0].Threshold)})
}

// Rules says what a policy does, a sentence for each step.
func Rules(p *gate.Policy) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	parts := segments(p)
	for i, s := range parts {
		steps := clauses(s.rules)
		if len(steps) == 0 {
			steps = []string{"always ESCALATE"}
		}
		say("Segment %d, %s: %s.", i+1, s.name, strings.Join(steps, ", and "))
	}
	if parts == nil {
		for _, step := range clauses(p.Rules) {
			say("%s.", step)
		}
	}
	if p.IsJoint() {
		say("Send the rest to %s.", p.Second.ModelServed)
	}
	for _, step := range clauses(p.SecondRules()) {
		say("On its answer, %s.", step)
	}
	for _, option := range p.OptionActions {
		say("BLOCK in place of selecting %s.", option.JSON())
	}
	if p.AuditFraction > 0 {
		say("ESCALATE the rest, and %s of all cases for audit.", Percent(p.AuditFraction))
	} else {
		say("ESCALATE the rest.")
	}
	if count := p.OptionCount; count != nil {
		say("A list of fewer than %d or more than %d options gets the default action.", count.Min, count.Max)
	}
	if Calibrated(p) {
		say("These probabilities are the model's after %s calibration.", p.Calibration.Method)
	}
	return sentences
}

func clauses(rules []gate.Rule) (list []string) {
	for _, rule := range rules {
		link := " when "
		condition := Condition(&rule)
		if strings.HasPrefix(condition, "never") {
			link = " "
		}
		list = append(list, string(rule.Action)+link+condition)
	}
	return list
}
