// Package violation tells whether labels show that a policy breaks its
// guarantee. A Monitor follows the sample, and notices a mild breach in time.
// A proof needs no sample, and notices a gross one at once.
//
// A proof is tried on all live decisions and on the audits alone, on up to 100,000
// of each. So that one busy case cannot hide other errors, it is repeated at 10⁻⁹
// with the cases of more than 4, and of more than 64, decisions taken for right.
// For a miss rate, every decision that was not accepted and is not known to be good
// is counted as a bad case that was caught.
//
// There is a Monitor for each rule and segment. It is fed one item of each case,
// judged by the policy of its time, and gives every label an hour. It bets on rises
// of 1.5, 2, 4 and 8 times, beginning at any item. Only an alarm restarts it. An
// item that is logged over 14 days after it matured is not fed.
package violation

import (
	"fmt"
	"slices"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A Bound is one thing that a guarantee promises: the risk of a rule, in a segment if the policy has any.
type Bound struct {
	Rule    string
	Segment int    // its place among the policy's from 1, with the rest last, or 0
	Value   string // the segment's tag value or option, as JSON; "" for the rest
	Against string // the model whose answers stand for the labels, if one does
}

// Key names the bound alike under every policy.
func (b Bound) Key() string {
	key := b.Rule
	if b.Segment != 0 {
		key += "/" + b.Value
	}
	if b.Against != "" {
		key += " against " + b.Against
	}
	return key
}

// String never holds a tag's value, so it may go into an alert.
func (b Bound) String() string {
	if b.Segment == 0 {
		return "the " + b.Rule + " rule"
	}
	return fmt.Sprintf("the %s rule of segment %d", b.Rule, b.Segment)
}

// A Trial is what one item says of one bound.
type Trial struct {
	Bound   Bound
	Fired   bool
	Labeled bool
	Bad     bool // its label says that firing would be wrong

	ofBad bool // the bound is on a share of the bad items, and not of those fired on
}

// Pessimistic says whether the trial counts toward the bound's risk, and against
// it, if a missing label is the worst that it could be.
func (t Trial) Pessimistic() (counts, wrong bool) {
	wrong = t.Fired && (t.Bad || !t.Labeled)
	return wrong || t.ofBad && t.Bad || !t.ofBad && t.Fired, wrong
}

// Optimistic is the same if a missing label is the best that it could be.
func (t Trial) Optimistic() (counts, wrong bool) {
	wrong = t.Fired && t.Bad
	return wrong || t.ofBad && !t.Fired && (t.Bad || !t.Labeled) || !t.ofBad && t.Fired, wrong
}

// A Judge tries a policy with a risk target on items. It is for one goroutine.
type Judge struct {
	Policy   *gate.Policy
	Question *wire.Question

	calibrated []float64
}

// Tag returns the key of the tag that the policy's items must carry, or "".
func Tag(p *gate.Policy) string {
	if p.Segments == nil {
		return ""
	}
	return p.Segments.Tag
}

// Try returns the item's trial, unless it bears on no bound.
func (j *Judge) Try(it labeled.Item) (Trial, bool) {
	t, rule := j.try(it)
	return t, rule != nil
}

func (j *Judge) try(it labeled.Item) (Trial, *gate.Rule) {
	p := j.Policy
	var valid bool
	j.calibrated, valid = p.Calibration.Append(j.calibrated[:0], p.Type, it.P)
	if !valid || !p.OptionCount.Admits(len(it.P)) {
		return Trial{}, nil
	}
	rules, segment := p.RulesFor(it.Tag)
	fired, option := j.firing(rules)
	if fired < 0 && it.Second != nil && len(p.SecondRules()) > 0 {
		rules, j.calibrated = p.Second.Rules, append(j.calibrated[:0], it.Second...)
		fired, option = j.firing(rules)
	}
	t, bounded := Trial{Labeled: it.Label != labeled.None, ofBad: p.Target.Metric == "miss_rate"}, fired
	if t.ofBad {
		bounded = slices.IndexFunc(rules, func(r gate.Rule) bool { return r.Action == gate.Accept })
	}
	if bounded < 0 || rules[bounded].Action == gate.Block && p.Target.Metric != "error_budget" {
		return Trial{}, nil
	}
	rule := &rules[bounded]
	t.Bound, t.Fired = j.bound(rule, segment, option), fired == bounded
	t.Bad = t.Labeled && labeled.Refutes(rule, j.calibrated, it.Label)
	return t, rule
}

// firing returns the index of the first rule that fires on j.calibrated, or −1, and the likeliest of fixed options.
func (j *Judge) firing(rules []gate.Rule) (fired int, option wire.Label) {
	if j.Policy.Type == wire.Choice && !j.Question.IsFamily() {
		option = j.Question.Label(slices.Index(j.calibrated, slices.Max(j.calibrated)))
	}
	return slices.IndexFunc(rules, func(r gate.Rule) bool { return r.Fires(r.Scalar.Read(j.calibrated), option) }), option
}

func (j *Judge) bound(rule *gate.Rule, segment int, option wire.Label) Bound {
	b := Bound{Rule: rule.ID}
	if j.Policy.Target.Against != "" {
		b.Against = j.Policy.Second.ModelServed
	}
	switch segments := j.Policy.Segments; {
	case segments != nil:
		b.Segment = segment + 1
		if segment < len(segments.Values) {
			b.Value = wire.StringLabel(segments.Values[segment].Value).JSON()
		}
	case j.Policy.Target.By != nil:
		b.Segment = len(rule.PerOption) + 1
		if i := slices.IndexFunc(rule.PerOption, func(o gate.OptionThreshold) bool { return o.Value == option }); i >= 0 {
			b.Segment, b.Value = i+1, option.JSON()
		}
	}
	return b
}

// Predict returns the highest risk of any bound on some items, if a fit's
// calibrated probabilities are right. It looks at no label.
func (j *Judge) Predict(items *labeled.Set, fit gate.Calibration) (risk float64) {
	type sums struct{ wrong, of float64 }
	byBound := map[Bound]sums{}
	var fitted []float64
	for i := range items.Len() {
		it := items.Item(i)
		t, rule := j.try(it)
		if rule == nil {
			continue
		}
		fitted, _ = fit.Append(fitted[:0], items.Type, it.P)
		bad := rule.Scalar.Read(fitted)
		if rule.Op == gate.AtLeast {
			bad = 1 - bad
		}
		s := byBound[t.Bound]
		if t.Fired {
			s.wrong += bad
		}
		if t.ofBad {
			s.of += bad
		} else {
			s.of++
		}
		byBound[t.Bound] = s
	}
	for _, s := range byBound {
		if s.of > 0 {
			risk = max(risk, s.wrong/s.of)
		}
	}
	return risk
}
