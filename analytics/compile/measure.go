package compile

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// calibrate returns s as the gate would see it.
func calibrate(s *labeled.Set, c gate.Calibration) *labeled.Set {
	out := &labeled.Set{Type: s.Type}
	var calibrated []float64
	for i := range s.Len() {
		p, label := s.At(i)
		var ok bool
		if calibrated, ok = c.Append(calibrated[:0], s.Type, p); ok {
			out.Add(calibrated, label)
		}
	}
	return out
}

func top(p []float64) int { return slices.Index(p, slices.Max(p)) }

// refutes reports whether the rule would be wrong to fire on an answer with
// this label. With no label it might be, and that counts as wrong.
func refutes(label int, rule *gate.Rule, calibrated []float64) bool {
	if label == labeled.None {
		return true
	}
	if rule.Scalar == gate.ScalarTop {
		return label != top(calibrated)
	}
	level, isScore := rule.Scalar.Level()
	if !isScore {
		level = 1 // yes
	}
	return (label >= level) != (rule.Op == gate.AtLeast)
}

// wrongCost is the price of a rule's mistake. A selection that option_actions
// turned into a block has the price of a block, if there is one.
func wrongCost(costs *gate.Costs, action gate.Action, blocked bool) float64 {
	if costs == nil {
		return 0
	}
	if price, ok := costs.Wrong[gate.Block]; ok && blocked {
		return price
	}
	return costs.Wrong[action]
}

// anyOptions stands in for the lists of a family, which the gate needs only to
// name what it selects.
var anyOptions = sync.OnceValue(func() *wire.Question {
	options := make([]string, wire.MaxOptions)
	for i := range options {
		options[i] = fmt.Sprintf(`"\u0000%d"`, i)
	}
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":{"options":[`+strings.Join(options, ",")+`]}}`))
	if err != nil {
		panic(err)
	}
	return asked[0].Question
})

// measure has the gate apply a policy to every stride-th of the calibrated items.
func measure(policy *gate.Policy, q *wire.Question, items *labeled.Set, stride int, costs *gate.Costs) gate.Metrics {
	if q.IsFamily() {
		q = anyOptions()
	}
	accept := slices.IndexFunc(policy.Rules, func(r gate.Rule) bool { return r.Action == gate.Accept })
	tallies := make([]gate.RuleMetrics, len(policy.Rules))
	var n, bad int
	var cost float64
	for i := 0; i < items.Len(); i += stride {
		p, label := items.At(i)
		if n++; accept >= 0 && label != labeled.None && refutes(label, &policy.Rules[accept], p) {
			bad++
		}
		action := policy.Apply(q, p).Action
		if action == gate.Escalate {
			continue
		}
		// A choice has one rule, whatever action came of it.
		fired := max(0, slices.IndexFunc(policy.Rules, func(r gate.Rule) bool { return r.Action == action }))
		rule, tally := &policy.Rules[fired], &tallies[fired]
		if tally.Fired++; label == labeled.None {
			tally.Unlabeled++
		}
		if refutes(label, rule, p) {
			tally.Wrong++
			cost += wrongCost(costs, rule.Action, action == gate.Block)
		}
	}

	m := gate.Metrics{N: n, Rules: map[string]gate.RuleMetrics{}}
	automated := 0
	for i, tally := range tallies {
		if automated += tally.Fired; tally.Fired > 0 {
			lo, hi := stats.ClopperPearson(tally.Wrong, tally.Fired, 0.95)
			tally.Rate, tally.CI95 = new(ratio(tally.Wrong, tally.Fired)), []float64{lo, hi}
		}
		m.Rules[policy.Rules[i].ID] = tally
	}
	m.Automated, m.Escalated = ratio(automated, n), ratio(n-automated, n)
	if items.Type != wire.Choice {
		m.MissRate = new(0.0)
		if accept >= 0 {
			*m.MissRate = ratio(tallies[accept].Wrong, bad+tallies[accept].Unlabeled)
		}
	}
	if costs != nil {
		m.ExpectedCostPer1000 = new(1000 * (cost + costs.Escalation*float64(n-automated)) / float64(max(n, 1)))
	}
	return m
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
