package compile

import (
	"fmt"
	"slices"
	"sort"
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

// A run is what a policy did to some items.
type run struct {
	n       int
	tallies []gate.RuleMetrics // by rule
	misses  Trial              // of the accept rule, among the bad items
	cost    float64            // of the mistakes
}

// A Trial counts the items that a bound is about. The unlabelled are among the wrong.
type Trial struct{ N, Wrong, Unlabeled int }

// Trials tests a certified policy on other items. It returns the counts that
// its guarantee bounds, by rule id.
func Trials(policy *gate.Policy, q *wire.Question, items *labeled.Set) map[string]Trial {
	r := apply(policy, q, calibrate(items, policy.Calibration), 1, nil)
	trials := map[string]Trial{}
	for i, rule := range policy.Rules {
		if _, certified := policy.Guarantee.N[rule.ID]; !certified {
			continue
		}
		if t := r.tallies[i]; policy.Target.Metric == missRate {
			trials[rule.ID] = r.misses
		} else {
			trials[rule.ID] = Trial{t.Fired, t.Wrong, t.Unlabeled}
		}
	}
	return trials
}

// apply has the gate apply a policy to every stride-th of the calibrated items.
func apply(policy *gate.Policy, q *wire.Question, items *labeled.Set, stride int, costs *gate.Costs) run {
	return applyAll([]*gate.Policy{policy}, q, items, stride, costs)[0]
}

// applyAll is apply for policies that differ only in their thresholds, and of
// which each decides all that the one before does, and alike. So an item need be
// counted only for the first that decides it, which a binary search finds.
func applyAll(policies []*gate.Policy, q *wire.Question, items *labeled.Set, stride int, costs *gate.Costs) []run {
	if q.IsFamily() {
		q = anyOptions()
	}
	rules := policies[0].Rules
	accept := slices.IndexFunc(rules, func(r gate.Rule) bool { return r.Action == gate.Accept })
	runs := make([]run, len(policies))
	for i := range runs {
		runs[i].tallies = make([]gate.RuleMetrics, len(rules))
	}
	var n, bad int
	for i := 0; i < items.Len(); i += stride {
		p, label := items.At(i)
		if n++; accept >= 0 && label != labeled.None && labeled.Refutes(&rules[accept], p, label) {
			bad++
		}
		action := gate.Escalate
		first := sort.Search(len(policies), func(i int) bool {
			verdict := policies[i].Apply(q, p).Action
			if verdict != gate.Escalate {
				action = verdict
			}
			return verdict != gate.Escalate
		})
		if action == gate.Escalate {
			continue
		}
		// A choice has one rule, whatever action came of it.
		fired := max(0, slices.IndexFunc(rules, func(r gate.Rule) bool { return r.Action == action }))
		rule, tally := &rules[fired], &runs[first].tallies[fired]
		if tally.Fired++; label == labeled.None {
			tally.Unlabeled++
		}
		if labeled.Refutes(rule, p, label) {
			tally.Wrong++
			runs[first].cost += wrongCost(costs, rule.Action, action == gate.Block)
		}
	}
	for i := range runs {
		r := &runs[i]
		if r.n = n; i > 0 {
			r.include(&runs[i-1])
		}
		if accept >= 0 {
			t := r.tallies[accept]
			r.misses = Trial{bad + t.Unlabeled, t.Wrong, t.Unlabeled}
		}
	}
	return runs
}

func (r *run) include(stricter *run) {
	r.cost += stricter.cost
	for i, t := range stricter.tallies {
		r.tallies[i].Fired += t.Fired
		r.tallies[i].Wrong += t.Wrong
		r.tallies[i].Unlabeled += t.Unlabeled
	}
}

func measure(policy *gate.Policy, q *wire.Question, items *labeled.Set, costs *gate.Costs) gate.Metrics {
	return apply(policy, q, items, 1, costs).metrics(policy, costs)
}

func (r run) metrics(policy *gate.Policy, costs *gate.Costs) gate.Metrics {
	n := r.n
	m := gate.Metrics{N: n, Rules: map[string]gate.RuleMetrics{}}
	automated := 0
	for i, tally := range r.tallies {
		if automated += tally.Fired; tally.Fired > 0 {
			lo, hi := stats.ClopperPearson(tally.Wrong, tally.Fired, 0.95)
			tally.Rate, tally.CI95 = new(ratio(tally.Wrong, tally.Fired)), []float64{lo, hi}
		}
		m.Rules[policy.Rules[i].ID] = tally
	}
	m.Automated, m.Escalated = ratio(automated, n), ratio(n-automated, n)
	if policy.Type != wire.Choice {
		m.MissRate = new(ratio(r.misses.Wrong, r.misses.N))
	}
	if costs != nil {
		m.ExpectedCostPer1000 = new(1000 * (r.cost + costs.Escalation*float64(n-automated)) / float64(max(n, 1)))
	}
	return m
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
