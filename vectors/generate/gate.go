package main

import (
	"cmp"
	"fmt"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A gateCase states its result as the action and then the reason, the word
// audit or the scalar.
type gateCase struct {
	name, question, model string
	p                     []float64
	want                  string
	with
}

type with struct {
	bundle, previous string
	definition       *wire.Question
	callerDefault    gate.Action
	tags             map[string]string
	id               int
	refusal, stale   bool
}

func p(values ...float64) []float64 { return values }

func tenant(value string) map[string]string { return map[string]string{"tenant": value} }

func gateTable() []gateCase {
	reworded := systemOne("fraud", `{"type":"noul","instructions":"Is this a scam?"}`).question()
	return []gateCase{
		{"an unknown name", "other", "plain", p(0.5), "ESCALATE no_policy", with{}},
		{"an unknown definition", "other", "plain", p(0.5), "ESCALATE no_policy", with{definition: reworded}},
		{"a reworded question", "fraud", "plain", p(0.01), "BLOCK question_changed", with{definition: reworded}},
		{"the definition counts before the name", "team", "plain", p(0.01), "ACCEPT 0.01", with{definition: fraud.question()}},
		{"a context makes another question", "fraud", "plain", p(0.5), "BLOCK 0.5", with{definition: strictFraud.question()}},
		{"a changed context", "strict_fraud", "plain", p(0.5), "ESCALATE question_changed", with{definition: beside(fraud, `"instructions":"Be kind."`).question()}},
		{"a family gates a new list", "tool", "plain", p(0.25, 0.75), "SELECT:send mail 0.75", with{definition: tools(`"search","send mail"`)}},
		{"the question counts before its family", "tool", "plain", p(0.25, 0.75), "ESCALATE none", with{definition: tools(`"read","write"`)}},
		{"a family needs the options", "tool", "plain", p(0.25, 0.75), "ESCALATE invalid_probabilities", with{}},
		{"finding the question comes before a refusal", "other", "plain", nil, "ESCALATE no_policy", with{refusal: true}},

		{"a refusal, before the model is looked at", "fraud", "", nil, "BLOCK refusal", with{refusal: true}},
		{"the caller's default counts before the bundle's", "fraud", "plain", nil, "ACCEPT refusal", with{refusal: true, callerDefault: gate.Accept}},
		{"the wrong length, before the model is looked at", "fraud", "", p(0.5, 0.5), "BLOCK invalid_probabilities", with{}},
		{"a value above 1", "fraud", "plain", p(1.5), "BLOCK invalid_probabilities", with{}},
		{"a negative value", "team", "plain", p(0.6, 0.5, -0.1), "ESCALATE invalid_probabilities", with{}},
		{"a plain list is never rescaled", "team", "plain", p(0.66, 0.33, 0), "ESCALATE invalid_probabilities", with{}},
		{"values are divided by their sum", "team", "plain", p(0.6003, 0.4002, 0), "SELECT:returns 0.6", with{}},

		{"no model", "fraud", "", p(0.01), "BLOCK model_unknown", with{}},
		{"a tampered policy", "fraud", "plain", p(0.5), "BLOCK fingerprint_mismatch", with{bundle: "tampered"}},
		{"a tampered policy leaves the last good one", "fraud", "plain", p(0.5), "ESCALATE 0.5", with{bundle: "tampered", previous: "main"}},
		{"unknown members are hashed and ignored", "fraud", "plain", p(0.01), "ACCEPT 0.01", with{bundle: "newer"}},
		{"another model, before the age is looked at", "fraud", "unseen", p(0.01), "BLOCK model_mismatch", with{stale: true}},
		{"a question with no policy", "severity", "plain", p(0.5, 0.5), "ACCEPT no_policy", with{}},
		{"an old bundle, before a suspension", "fraud", "suspended", p(0.01), "BLOCK stale_policy", with{stale: true}},
		{"suspended with on_suspend default", "fraud", "suspended", p(0.01), "BLOCK suspended", with{}},
		{"suspended and still deciding", "late", "suspended", p(0.01), "ACCEPT 0.01", with{}},

		{"in the audit sample", "fraud", "audited", p(0.01), "ESCALATE audit", with{id: 188}},
		{"outside the audit sample", "fraud", "audited", p(0.01), "ACCEPT 0.01", with{id: 187}},

		{"temperature", "fraud", "temperature", p(0.9), "ESCALATE 0.75", with{}},
		{"0 is clamped", "fraud", "temperature", p(0), "ACCEPT 0.000999001", with{}},
		{"1 is clamped", "fraud", "temperature", p(1), "BLOCK 0.999001", with{}},
		{"temperature over options", "team", "temperature", p(0.25, 0.5, 0.25), "SELECT:billing 0.666667", with{}},
		{"Platt's slope", "fraud", "platt", p(0.75), "BLOCK 0.9", with{}},
		{"Platt's shift", "fraud", "platt_shift", p(0.5), "ESCALATE 0.268941", with{}},
		{"isotonic below the points", "fraud", "isotonic", p(0), "ACCEPT 0.05", with{}},
		{"isotonic at a point", "fraud", "isotonic", p(0.6), "ESCALATE 0.25", with{}},
		{"isotonic between points", "fraud", "isotonic", p(0.7), "ESCALATE 0.6", with{}},
		{"isotonic above the points", "fraud", "isotonic", p(1), "BLOCK 0.95", with{}},

		{"the first option wins a tie", "team", "plain", p(0, 0.5, 0.5), "SELECT:billing 0.5", with{}},
		{"a tail is summed", "harm", "plain", p(0.875, 0.0625, 0.0625), "ACCEPT 0.125", with{}},
		{"the scalar is the deciding rule's", "harm", "plain", p(0.125, 0.25, 0.625), "BLOCK 0.625", with{}},

		{"lt does not fire at its threshold", "fraud", "plain", p(0.125), "ESCALATE 0.125", with{}},
		{"ge fires at its threshold", "fraud", "plain", p(0.875), "BLOCK 0.875", with{}},
		{"the first rule that fires decides", "fraud", "overlap", p(0.5), "BLOCK 0.5", with{}},
		{"per_option replaces the threshold", "team", "per_option", p(0.25, 0.75, 0), "ESCALATE 0.75", with{}},
		{"per_option leaves other options", "team", "per_option", p(0.75, 0.25, 0), "SELECT:returns 0.75", with{}},
		{"option_actions blocks and keeps the label", "team", "plain", p(0, 0.25, 0.75), "BLOCK 0.75", with{}},
		{"a boolean option is not the listed string", "truth", "plain", p(0.75, 0.25), "SELECT:true 0.75", with{}},

		{"no rule fires, and the scalar is the first rule's", "harm", "plain", p(0.25, 0.5, 0.25), "ESCALATE 0.75", with{}},
		{"no rules", "fraud", "no_rules", p(0.01), "ESCALATE none", with{}},

		{"a segment has its own rules", "fraud", "segments", p(0.25), "ESCALATE 0.25", with{id: 187, tags: tenant("café")}},
		{"a tag's value is compared in NFC", "fraud", "segments", p(0.9), "BLOCK 0.9", with{id: 187, tags: tenant("cafe\u0301")}},
		{"a segment with no rules escalates", "fraud", "segments", p(0.01), "ESCALATE none", with{id: 187, tags: tenant("failed")}},
		{"another value is of the rest", "fraud", "segments", p(0.25), "ACCEPT 0.25", with{id: 187, tags: tenant("Café")}},
		{"an empty value is of the rest", "fraud", "segments", p(0.25), "ACCEPT 0.25", with{id: 187, tags: tenant("")}},
		{"another tag is of the rest", "fraud", "segments", p(0.25), "ACCEPT 0.25", with{id: 187, tags: map[string]string{"user": "café"}}},
		{"no tags are of the rest", "fraud", "segments", p(0.25), "ACCEPT 0.25", with{id: 187}},
		{"a segment is audited", "fraud", "segments", p(0.01), "ESCALATE audit", with{id: 188, tags: tenant("café")}},
		{"tags change nothing without segments", "fraud", "plain", p(0.01), "ACCEPT 0.01", with{tags: tenant("failed")}},
		{"rules beside segments are invalid", "fraud", "segments", p(0.01), "BLOCK fingerprint_mismatch", with{bundle: "rules_and_segments"}},
		{"a value that repeats in NFC is invalid", "fraud", "segments", p(0.01), "BLOCK fingerprint_mismatch", with{bundle: "repeated_segment"}},

		{"an option's threshold of 2 is never reached", "team", "never", p(0, 1, 0), "ESCALATE 1", with{}},
		{"a rule's threshold of 2 is never reached", "team", "never", p(0, 0, 1), "ESCALATE 1", with{}},
		{"a threshold of 2 leaves other options", "team", "never", p(1, 0, 0), "SELECT:returns 1", with{}},

		{"the shortest list in range", "tool", "counted", p(0, 1), "SELECT:b 1", with{id: 187, definition: tools(`"a","b"`)}},
		{"the longest list in range", "tool", "counted", p(0, 0, 1), "SELECT:c 1", with{id: 187, definition: tools(`"a","b","c"`)}},
		{"too short a list, before the audit", "tool", "counted", p(1), "ESCALATE out_of_range", with{id: 188, definition: tools(`"a"`)}},
		{"too long a list", "tool", "counted", p(0, 0, 0, 1), "BLOCK out_of_range", with{id: 187, definition: tools(`"a","b","c","d"`), callerDefault: gate.Block}},
		{"a suspension, before the length", "tool", "suspended", p(1), "ESCALATE suspended", with{definition: tools(`"a"`)}},
	}
}

func gateCases() (cases []object) {
	texts := bundles()
	for _, c := range gateTable() {
		var previous *gate.Gate
		if c.previous != "" {
			previous = must(gate.Load(texts[c.previous], nil))
		}
		bundle, id := cmp.Or(c.bundle, "main"), uuid.MustParse(fmt.Sprintf("019cbe00-0000-7000-8000-%012d", c.id))
		call := gate.Call{
			Name: c.question, Question: c.definition, Model: c.model, DecisionID: id,
			Answer: wire.Answer{Probabilities: c.p, Refusal: c.refusal}, Default: c.callerDefault, Stale: c.stale, Tags: c.tags,
		}
		r := must(gate.Load(texts[bundle], previous)).Decide(call)
		agree(c.name, summary(r), c.want)
		cases = append(cases, named(c.name, decided(bundle, c.previous, call, r)))
	}
	return cases
}

func decided(bundle, previous string, c gate.Call, r gate.Result) object {
	r.Scalar = round(r.Scalar)
	return object{"bundle": bundle, "previous": orNull(previous), "result": r, "call": object{
		"question": c.Name, "question_def": orNull(c.Question), "model_served": orNull(c.Model), "decision_id": c.DecisionID,
		"probabilities": c.Answer.Probabilities, "refusal": c.Answer.Refusal, "default": orNull(c.Default), "stale": c.Stale, "tags": c.Tags,
	}}
}

func summary(r gate.Result) string {
	why := cmp.Or(string(r.Reason), "none")
	if r.Audit {
		why = "audit"
	} else if r.HasScalar {
		why = fmt.Sprintf("%.6g", r.Scalar)
	}
	return string(r.Action) + " " + why
}

func orNull[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}
