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

// Measure says what a policy does to items that its map has not been applied
// to. A list of a length that the policy does not admit counts as escalated.
func Measure(policy *gate.Policy, q *wire.Question, items *labeled.Set) gate.Metrics {
	return measure(policy, q, calibrate(decidable(items), policy.Calibration))
}

// measure is Measure for calibrated items.
func measure(policy *gate.Policy, q *wire.Question, items *labeled.Set) gate.Metrics {
	whole, parts := tallyOf(policy, q, items, 1)
	var costs *gate.Costs
	if policy.Target != nil {
		costs = policy.Target.Costs
	}
	m := whole.metrics(policy.Type, costs)
	if policy.IsJoint() {
		m.FirstStage = new(ratio(parts[0].byFirst, whole.n))
	}
	if policy.Segments == nil && (policy.Target == nil || policy.Target.By == nil) {
		return m
	}
	for _, part := range parts {
		p := part.metrics(policy.Type, nil)
		m.Segments = append(m.Segments, gate.SegmentMetrics{Value: part.value, N: p.N, Automated: p.Automated, Rules: p.Rules, MissRate: p.MissRate})
	}
	return m
}

// A tally is what some rules did to some items.
type tally struct {
	n, bad int         // bad are those that it would be wrong to accept, by their label
	rules  []gate.Rule // in a whole policy's, with distinct ids
	counts []counts    // by rule
}

func (t *tally) add(rule gate.Rule, c counts) {
	i := slices.IndexFunc(t.rules, func(r gate.Rule) bool { return r.ID == rule.ID })
	if i < 0 {
		i = len(t.rules)
		t.rules = append(t.rules, rule)
		t.counts = append(t.counts, counts{})
	}
	t.counts[i].add(c)
}

// A part is the tally of one of a policy's segments.
type part struct {
	tally
	value wire.Label
	alone []gate.Policy // each with one of the rules, so that the gate shows which fired

	firstRules int // how many of the rules are the first model's; any others are the second's
	byFirst    int // the items that those decided
}

// partsOf returns a policy's segments, the rest last, and where each value's is.
// An option is known by its JSON.
func partsOf(policy *gate.Policy) (parts []part, index map[string]int) {
	index = map[string]int{}
	add := func(value wire.Label, rules []gate.Rule) {
		firstRules := len(rules)
		rules = slices.Concat(rules, policy.SecondRules())
		p := part{value: value, firstRules: firstRules, tally: tally{rules: rules, counts: make([]counts, len(rules))}}
		for i := range rules {
			p.alone = append(p.alone, gate.Policy{Type: policy.Type, Rules: rules[i : i+1], OptionActions: policy.OptionActions})
		}
		parts = append(parts, p)
	}
	if policy.Segments != nil {
		for _, s := range policy.Segments.Values {
			index[s.Value] = len(parts)
			add(wire.StringLabel(s.Value), s.Rules)
		}
		add(wire.Label{}, policy.Segments.Rest)
		return parts, index
	}
	if len(policy.Rules) > 0 {
		for _, o := range policy.Rules[0].PerOption {
			index[o.Value.JSON()] = len(parts)
			add(o.Value, policy.Rules)
		}
	}
	add(wire.Label{}, policy.Rules)
	return parts, index
}

// tallyOf has the gate apply a policy to every stride-th of the calibrated items.
func tallyOf(policy *gate.Policy, q *wire.Question, items *labeled.Set, stride int) (whole tally, parts []part) {
	if q.IsFamily() {
		q = anyOptions()
	}
	parts, index := partsOf(policy)
	rules := allRules(policy)
	accept := slices.IndexFunc(rules, func(r gate.Rule) bool { return r.Action == gate.Accept })
	for i := 0; i < items.Len(); i += stride {
		it, p := items.Item(i), &parts[len(parts)-1]
		if len(parts) > 1 {
			value := it.Tag
			if policy.Segments == nil {
				value = q.Label(top(it.P)).JSON()
			}
			if own, ok := index[value]; ok {
				p = &parts[own]
			}
		}
		p.n++
		if accept >= 0 && it.Label != labeled.None && labeled.Refutes(&rules[accept], it.P, it.Label) {
			p.bad++
		}
		if policy.OptionCount.Admits(len(it.P)) {
			p.decide(q, it)
		}
	}
	for _, p := range parts {
		whole.n += p.n
		whole.bad += p.bad
		for i, rule := range p.rules {
			whole.add(rule, p.counts[i])
		}
	}
	return whole, parts
}

// decide counts an item for the first rule that fires on it.
func (p *part) decide(q *wire.Question, it labeled.Item) {
	for i := range p.alone {
		if i == p.firstRules {
			it.P = it.Second
		}
		if it.P == nil {
			return
		}
		if action := p.alone[i].Apply(q, it.P).Action; action != gate.Escalate {
			p.byFirst += int(one(i < p.firstRules))
			wrong := labeled.Refutes(&p.rules[i], it.P, it.Label)
			p.counts[i].add(point{wrong: wrong, unlabeled: it.Label == labeled.None, blocked: action == gate.Block}.counts())
			return
		}
	}
}

// allRules returns a policy's rules in every segment and stage.
func allRules(policy *gate.Policy) []gate.Rule {
	rules := slices.Concat(policy.Rules, policy.SecondRules())
	if policy.Segments != nil {
		for _, s := range policy.Segments.Values {
			rules = append(rules, s.Rules...)
		}
		rules = append(rules, policy.Segments.Rest...)
	}
	return rules
}

func (t *tally) metrics(question wire.Type, costs *gate.Costs) gate.Metrics {
	m := gate.Metrics{N: t.n, Rules: map[string]gate.RuleMetrics{}}
	var automated int
	var missed, cost float64
	for i, rule := range t.rules {
		c := t.counts[i]
		r := gate.RuleMetrics{Fired: int(c.fired), Wrong: int(c.wrong), Unlabeled: int(c.unlabeled)}
		if r.Fired > 0 {
			lo, hi := stats.ClopperPearson(r.Wrong, r.Fired, 0.95)
			r.Rate = new(ratio(r.Wrong, r.Fired))
			r.CI95 = []float64{lo, hi}
		}
		m.Rules[rule.ID] = r
		automated += r.Fired
		if rule.Action == gate.Accept {
			missed = ratio(r.Wrong, t.bad+r.Unlabeled)
		}
		if costs != nil {
			cost += c.cost(rule.Action, costs)
		}
	}
	m.Automated, m.Escalated = ratio(automated, t.n), ratio(t.n-automated, t.n)
	if question != wire.Choice {
		m.MissRate = &missed
	}
	if costs != nil {
		m.ExpectedCostPer1000 = new(1000 * (cost + costs.Escalation*float64(t.n-automated)) / float64(max(t.n, 1)))
	}
	return m
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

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
