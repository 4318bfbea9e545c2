package main

import (
	"bytes"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	twoSided = `"rules":[{"id":"accept","action":"ACCEPT","scalar":"p","op":"lt","threshold":0.125},` +
		`{"id":"block","action":"BLOCK","scalar":"p","op":"ge","threshold":0.875}]`
	selecting = `"rules":[{"id":"select","action":"SELECT","scalar":"top","op":"ge","threshold":0.5}]`
	// Its audit sample holds the id 188 of the cases, and not 187.
	byTenant = `"audit_fraction":0.5,"segments":{"tag":"tenant","values":[{"value":"café",` + twoSided + `},{"value":"failed","rules":[]}],` +
		`"rest":[{"id":"accept","action":"ACCEPT","scalar":"p","op":"lt","threshold":0.5}]}`
	twoOrThree = selecting + `,"option_count":{"min":2,"max":3},"audit_fraction":0.5`
)

func tools(options string) *wire.Question {
	return systemOne("tool", `{"instructions":"Which tool?","options":[`+options+`]}`).question()
}

// mainBundle has a model for each behaviour, named after it.
func mainBundle() *gate.Bundle {
	b := newBundle()
	ask := func(name string, q *wire.Question, action gate.Action, onSuspend gate.OnSuspend) {
		b.Questions[name] = gate.BundleQuestion{QuestionID: q.ID(), Definition: q, DefaultAction: action, OnSuspend: onSuspend}
	}
	ask("fraud", fraud.question(), gate.Block, gate.OnSuspendDefault)
	ask("late", late.question(), "", "")
	ask("team", team.question(), "", "")
	ask("truth", truth.question(), "", "")
	ask("harm", harm.question(), "", "")
	ask("severity", severity.question(), gate.Accept, "")
	ask("tool", tools(`"a","b"`).Family(), "", gate.OnSuspendDefault)
	ask("strict_fraud", strictFraud.question(), "", "")
	ask("pinned_tool", tools(`"read","write"`), "", "")

	for i, c := range []struct{ name, model, members string }{
		{"fraud", "plain", twoSided},
		{"fraud", "audited", twoSided + `,"audit_fraction":0.5`},
		{"fraud", "suspended", twoSided},
		{"fraud", "temperature", twoSided + `,"calibration":{"method":"temperature","temperature":2}`},
		{"fraud", "platt", twoSided + `,"calibration":{"method":"platt","a":-2,"b":0}`},
		{"fraud", "platt_shift", twoSided + `,"calibration":{"method":"platt","a":-1,"b":1}`},
		{"fraud", "isotonic", twoSided + `,"calibration":{"method":"isotonic","x":[0.2,0.6,0.8],"y":[0.05,0.25,0.95]}`},
		{"fraud", "overlap", `"rules":[{"id":"block","action":"BLOCK","scalar":"p","op":"ge","threshold":0.25},{"id":"accept","action":"ACCEPT","scalar":"p","op":"lt","threshold":0.75}]`},
		{"fraud", "no_rules", `"rules":[]`},
		{"late", "suspended", twoSided},
		{"team", "plain", selecting + `,"option_actions":["abuse"]`},
		{"team", "temperature", selecting + `,"calibration":{"method":"temperature","temperature":0.5}`},
		{"team", "per_option", `"rules":[{"id":"select","action":"SELECT","scalar":"top","op":"ge","threshold":0.5,"per_option":[{"value":"billing","threshold":0.9}]}]`},
		{"truth", "plain", selecting + `,"option_actions":["true"]`},
		{"harm", "plain", `"rules":[{"id":"accept","action":"ACCEPT","scalar":{"tail_ge":1},"op":"lt","threshold":0.25},{"id":"block","action":"BLOCK","scalar":{"tail_ge":2},"op":"ge","threshold":0.5}]`},
		{"tool", "plain", selecting},
		{"pinned_tool", "plain", `"rules":[]`},
		{"fraud", "segments", byTenant},
		{"team", "segments", `"segments":{"tag":"tenant","values":[{"value":"42",` + selecting + `}]}`},
		{"team", "never", `"rules":[{"id":"select","action":"SELECT","scalar":"top","op":"ge","threshold":2,"per_option":[{"value":"returns","threshold":0.5},{"value":"billing","threshold":2}]}]`},
		{"tool", "counted", twoOrThree},
		{"tool", "suspended", twoOrThree},
		{"strict_fraud", "plain", `"rules":[{"id":"block","action":"BLOCK","scalar":"p","op":"ge","threshold":0.25}]`},
	} {
		q := b.Questions[c.name].Definition
		p := &gate.Policy{
			PolicyID: uuid.NewSHA1(projectID, []byte(c.name+"/"+c.model)), QuestionID: q.ID(), ModelServed: c.model, Type: q.Type(),
			Version: i + 1, CreatedAt: compiledAt, Calibration: gate.Calibration{Method: gate.Identity},
			Guarantee: gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"},
		}
		ok(json.Unmarshal([]byte("{"+c.members+"}"), p))
		ok(p.Seal())
		ok(p.Validate())
		status := gate.NoGuarantee
		if c.model == "suspended" {
			status = gate.Suspended
		}
		b.Policies = append(b.Policies, gate.BundlePolicy{Policy: p, GuaranteeStatus: status})
	}
	ok(b.Seal())
	return b
}

func newBundle() *gate.Bundle {
	return &gate.Bundle{
		ProjectID: projectID, GeneratedAt: decidedAt, Questions: map[string]gate.BundleQuestion{},
		StateHashKey: gate.StateHashKey{Alg: wire.StateHashAlg, Key: wire.ProjectKey(secret, projectID)},
	}
}

func bundles() map[string]raw {
	one := mainBundle()
	one.Questions, one.Policies = map[string]gate.BundleQuestion{"fraud": one.Questions["fraud"]}, one.Policies[:1]
	ok(one.Seal())

	// As a newer server might write it, with members that this one lacks.
	policy := patched(one.Policies[0].Policy, `{"owner":"risk"}`)
	policy = patched(policy, `{"fingerprint":"sha256:`+hashLess(policy, "fingerprint")+`"}`)
	newer := patched(one, `{"region":"north","policies":[{"guarantee_status":"none","policy":`+string(policy)+`}]}`)

	// Intact, but with what no reader may guess at.
	invalid := func(change func(*gate.Policy)) raw {
		b := mainBundle()
		i := slices.IndexFunc(b.Policies, func(p gate.BundlePolicy) bool { return p.Policy.Segments != nil })
		b.Questions, b.Policies = one.Questions, b.Policies[i:i+1]
		change(b.Policies[0].Policy)
		ok(b.Policies[0].Policy.Seal())
		ok(b.Seal())
		return encode(b)
	}

	return map[string]raw{
		"rules_and_segments": invalid(func(p *gate.Policy) { p.Rules = p.Segments.Rest }),
		"repeated_segment":   invalid(func(p *gate.Policy) { p.Segments.Values[1].Value = "cafe\u0301" }),
		"main":               encode(mainBundle()),
		"tampered":           bytes.Replace(encode(one), []byte("0.125"), []byte("0.625"), 1),
		"newer":              patched(newer, `{"etag":"`+hashLess(newer, "generated_at", "etag")+`"}`),
	}
}

// patched applies a JSON merge patch.
func patched(document any, patch string) raw {
	return must(jsonpatch.MergePatch(encode(document), []byte(patch)))
}
