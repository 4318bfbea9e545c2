package phrase

import (
	"fmt"
	"slices"

	"trimset.dev/trimset/gate"
)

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
	if metrics == nil || metrics.N == 0 {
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
	optional("decided by the first model", func(m *gate.Metrics) string {
		if m.FirstStage == nil {
			return "-"
		}
		return Percent(*m.FirstStage)
	})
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

// BySegment returns a table of what a policy does in each segment, with the
// headings in its first row, or nil if the metrics have no segments.
func BySegment(p *gate.Policy) [][]string {
	if p.Metrics == nil || len(p.Metrics.Tune.Segments) == 0 {
		return nil
	}
	all := make([]*gate.Metrics, len(p.Metrics.Tune.Segments))
	for i, s := range p.Metrics.Tune.Segments {
		all[i] = &gate.Metrics{N: s.N, Automated: s.Automated, Escalated: 1 - s.Automated, Rules: s.Rules, MissRate: s.MissRate}
	}
	table := [][]string{{"segment", "cases"}}
	for i, s := range p.Metrics.Tune.Segments {
		name := "the rest"
		if !s.Value.IsZero() {
			name = s.Value.JSON()
		}
		table = append(table, []string{fmt.Sprintf("%d, %s", i+1, name), fmt.Sprint(s.N)})
	}
	for _, measure := range Measures(all...) {
		table[0] = append(table[0], measure.Name)
		for i, m := range all {
			table[i+1] = append(table[i+1], measure.Of(m))
		}
	}
	return table
}
