package main

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const policiesPerBundle = 100

// gateFile returns n cases, each with a policy of its own.
func (d dice) gateFile(n int) object {
	texts, cases := map[string]raw{}, []object{}
	for len(cases) < n {
		b, name := newBundle(), fmt.Sprint("bundle ", len(texts))
		calls := make([]gate.Call, min(policiesPerBundle, n-len(cases)))
		for i := range calls {
			calls[i] = d.addPolicy(b, fmt.Sprint("q", i))
		}
		ok(b.Seal())
		texts[name] = encode(b)
		loaded := must(gate.Load(texts[name], nil))
		for _, call := range calls {
			cases = append(cases, named(fmt.Sprint("random ", len(cases)), decided(name, "", call, loaded.Decide(call))))
		}
	}
	file := vectorFile(cases)
	file["bundles"] = texts
	return file
}

// addPolicy adds a question with a policy, and returns a call that most often reaches its rules.
func (d dice) addPolicy(b *gate.Bundle, name string) gate.Call {
	_, asked := d.usable(name)
	call, q := gate.Call{Name: name, Model: name + d.text(), Answer: wire.Answer{Probabilities: d.probabilities(asked.Len())}}, asked
	call.Model = wire.StringLabel(call.Model).String() // in NFC, as a bundle's hash reads it
	if asked.Type() == wire.Choice && d.oneIn(3) {
		q = asked.Family()
	}
	if q != asked || d.oneIn(3) {
		call.Question = asked
	}
	p := &gate.Policy{
		PolicyID: d.id(), QuestionID: q.ID(), ModelServed: call.Model, Type: q.Type(), Version: 1 + d.IntN(99), CreatedAt: compiledAt,
		Calibration: d.calibration(q.Type()), Rules: d.rules(q), AuditFraction: pick(d, 0, 0.02, d.Float64()/2),
		Guarantee: gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"},
	}
	if q.Type() == wire.Choice && d.oneIn(3) {
		p.OptionActions = []wire.Label{asked.Label(0)}
	}
	if q.IsFamily() && d.oneIn(2) {
		least := max(1, asked.Len()+1-d.IntN(4))
		p.OptionCount = &gate.OptionCount{Min: least, Max: least + d.IntN(4)}
	}
	if d.oneIn(3) {
		p.Rules = nil
		p.Segments, call.Tags = d.segments(q)
	}
	ok(p.Seal())
	ok(p.Validate())
	b.Policies = append(b.Policies, gate.BundlePolicy{Policy: p, GuaranteeStatus: pick(d, gate.NoGuarantee, gate.NoGuarantee, gate.Suspended)})
	b.Questions[name] = gate.BundleQuestion{
		QuestionID: q.ID(), Definition: q, DefaultAction: pick(d, "", gate.Block), OnSuspend: pick(d, "", gate.OnSuspendKeep, gate.OnSuspendKeep, gate.OnSuspendDefault),
	}

	call.DecisionID, call.Default, call.Stale = d.id(), pick(d, "", "", gate.Accept), d.oneIn(50)
	switch d.IntN(50) {
	case 0:
		call.Model = pick(d, "", "another")
	case 1:
		call.Answer = wire.Answer{Refusal: true}
	case 2:
		_, call.Question = d.usable(name)
	}
	return call
}

// segments also returns a call's tags, which most often spell one of the values.
func (d dice) segments(q *wire.Question) (*gate.Segments, map[string]string) {
	s := &gate.Segments{Tag: pick(d, "tenant", "a.b-c", "0", "__proto__", "constructor"), Rest: pick(d, d.rules(q), d.rules(q), nil)}
	spellings := d.texts(d.IntN(5))
	for _, text := range spellings {
		value := norm.NFC.String(text)
		if !slices.ContainsFunc(s.Values, func(earlier gate.Segment) bool { return earlier.Value == value }) {
			s.Values = append(s.Values, gate.Segment{Value: value, Rules: pick(d, d.rules(q), d.rules(q), nil)})
		}
	}
	if d.oneIn(8) {
		return s, pick(d, nil, map[string]string{"other": d.text()})
	}
	value := pick(d, slices.Concat(spellings, spellings, []string{"", d.text()})...)
	return s, map[string]string{s.Tag: pick(d, value, norm.NFD.String(value))}
}

func (d dice) id() uuid.UUID { return uuid.NewSHA1(projectID, fmt.Append(nil, d.Uint64())) }

func (d dice) calibration(t wire.Type) gate.Calibration {
	maps := []gate.Calibration{{Method: gate.Identity}, {Method: gate.Temperature, Temperature: 0.2 + 5*d.Float64()}}
	if t != wire.Noul {
		return pick(d, maps...)
	}
	steps := gate.Calibration{Method: gate.Isotonic}
	for range 2 + d.IntN(8) {
		steps.X, steps.Y = append(steps.X, d.Float64()), append(steps.Y, d.Float64())
	}
	slices.Sort(steps.X)
	slices.Sort(steps.Y)
	return pick(d, append(maps, steps, gate.Calibration{Method: gate.Platt, A: -3 * d.Float64(), B: d.NormFloat64()})...)
}

func (d dice) rules(q *wire.Question) []gate.Rule {
	if q.Type() == wire.Choice {
		rule := gate.Rule{ID: "select", Action: gate.Select, Scalar: gate.ScalarTop, Op: gate.AtLeast, Threshold: d.Float64()}
		if !q.IsFamily() && d.oneIn(2) {
			rule.PerOption = []gate.OptionThreshold{{Value: q.Label(d.IntN(q.Len())), Threshold: pick(d, d.Float64(), d.Float64(), gate.Never)}}
			rule.Threshold = pick(d, rule.Threshold, rule.Threshold, gate.Never)
		}
		return []gate.Rule{rule}
	}
	rules := []gate.Rule{{ID: "accept", Action: gate.Accept}, {ID: "block", Action: gate.Block}}
	for i := range rules {
		rules[i].Scalar, rules[i].Op, rules[i].Threshold = gate.ScalarP, pick(d, gate.Below, gate.AtLeast), d.Float64()
		if q.Type() == wire.Score {
			rules[i].Scalar = gate.Tail(d.IntN(q.Len()))
		}
	}
	return pick(d, rules, rules, rules[:1], []gate.Rule{rules[1], rules[0]})
}
