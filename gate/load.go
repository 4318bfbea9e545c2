package gate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// receivedBundle defers the parts of a bundle that may fail one by one.
type receivedBundle struct {
	Schema    string                      `json:"schema"`
	ProjectID string                      `json:"project_id"`
	ETag      string                      `json:"etag"`
	Questions map[string]receivedQuestion `json:"questions"`
	Policies  []receivedPolicy            `json:"policies"`
}

type receivedQuestion struct {
	QuestionID    string          `json:"question_id"`
	Definition    json.RawMessage `json:"definition"`
	DefaultAction string          `json:"default_action"`
	OnSuspend     OnSuspend       `json:"on_suspend"`
}

type receivedPolicy struct {
	Policy          json.RawMessage `json:"policy"`
	GuaranteeStatus GuaranteeStatus `json:"guarantee_status"`
}

// Load reads a bundle, and fails only when bundleJSON is not one. It ignores
// members that it does not know, and keeps no reference to the bytes.
//
// A policy that is invalid or does not match its fingerprint is ignored. The
// one that previous holds for the same project, question and model stays in
// its place, and without one such calls get ReasonFingerprintMismatch. A wrong
// ETag changes no verdict. Warnings reports both. previous may be nil.
func Load(bundleJSON []byte, previous *Gate) (*Gate, error) {
	// This is the strict parser, with a bound on depth, so it goes first.
	if _, err := wire.AppendCanonical(nil, bundleJSON); err != nil {
		return nil, fmt.Errorf("read bundle: %w", err)
	}
	var b receivedBundle
	if err := json.Unmarshal(bundleJSON, &b); err != nil {
		return nil, fmt.Errorf("read bundle: %w", err)
	}
	if b.Schema != BundleSchema {
		return nil, fmt.Errorf("read bundle: schema is %q, not %q", b.Schema, BundleSchema)
	}
	etag, err := hashObject(bundleJSON, "generated_at", "etag")
	if err != nil {
		return nil, fmt.Errorf("hash bundle: %w", err)
	}

	g := &Gate{
		project: b.ProjectID,
		etag:    etag,
		byName:  map[string]*entry{},
		byID:    map[string]*entry{},
	}
	if etag != b.ETag {
		g.warn("the bundle does not match its etag")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Questions)) {
		g.addQuestion(name, b.Questions[name])
	}
	for i, received := range b.Policies {
		if err := g.addPolicy(received); err != nil {
			g.warn("policies[%d] is ignored: %w", i, err)
		}
	}
	if previous != nil && previous.project == g.project {
		g.inherit(previous)
	}
	return g, nil
}

func (g *Gate) warn(format string, args ...any) {
	g.warnings = append(g.warnings, fmt.Errorf(format, args...))
}

// addEntry makes an entry, which is the one found by id if it is the first.
// Entries with one id share their policies.
func (g *Gate) addEntry(id string) *entry {
	if first := g.byID[id]; first != nil {
		return &entry{id: id, policies: first.policies}
	}
	g.byID[id] = &entry{id: id, policies: byModel{}}
	return g.byID[id]
}

func (g *Gate) addQuestion(name string, received receivedQuestion) {
	e := g.addEntry(received.QuestionID)
	g.byName[name] = e
	e.onSuspend = received.OnSuspend

	var err error
	if e.question, err = wire.ParseQuestion(received.Definition); err != nil {
		g.warn("the definition of question %q is ignored: %w", name, err)
	} else if e.question.ID() != e.id {
		g.warn("the definition of question %q does not match its id", name)
	}
	if received.DefaultAction != "" {
		if e.defaultAction, err = ParseAction(received.DefaultAction); err != nil {
			g.warn("the default action of question %q is ignored: %w", name, err)
		}
	}
}

func (g *Gate) addPolicy(received receivedPolicy) error {
	var head struct {
		QuestionID  string `json:"question_id"`
		ModelServed string `json:"model_served"`
	}
	if err := json.Unmarshal(received.Policy, &head); err != nil {
		return err
	}
	e := g.byID[head.QuestionID]
	if e == nil {
		e = g.addEntry(head.QuestionID)
	}
	held := e.policies[head.ModelServed]
	e.policies[head.ModelServed] = held // lists the model even if the policy fails

	p, err := readPolicy(received.Policy)
	switch {
	case err != nil:
		return err
	case e.question != nil && e.question.Type() != p.Type:
		return p.Fits(e.question)
	case held != nil:
		return errors.New("an earlier policy is for the same question and model")
	}
	e.policies[head.ModelServed] = &BundlePolicy{Policy: p, GuaranteeStatus: received.GuaranteeStatus}
	return nil
}

// inherit fills the places of ignored policies from an earlier gate.
func (g *Gate) inherit(previous *Gate) {
	for id, e := range g.byID {
		for model, active := range e.policies {
			if before := previous.byID[id]; active == nil && before != nil {
				e.policies[model] = before.policies[model]
			}
		}
	}
}

// readPolicy checks a policy as received, and decodes what a verdict needs.
func readPolicy(data []byte) (*Policy, error) {
	// Decoding the canonical form leaves nothing in use that was not hashed,
	// such as the first of two members with one name.
	canonical, err := wire.AppendCanonical(nil, data)
	if err != nil {
		return nil, err
	}
	hash, err := hashObject(canonical, "fingerprint")
	if err != nil {
		return nil, err
	}
	var in struct {
		Schema         string       `json:"schema"`
		Type           wire.Type    `json:"type"`
		Version        int          `json:"version"`
		Calibration    Calibration  `json:"calibration"`
		Rules          []Rule       `json:"rules"`
		OptionActions  []wire.Label `json:"option_actions"`
		FallbackAction Action       `json:"fallback_action"`
		AuditFraction  float64      `json:"audit_fraction"`
		Fingerprint    string       `json:"fingerprint"`
	}
	if err := json.Unmarshal(canonical, &in); err != nil {
		return nil, err
	}
	if in.Fingerprint != fingerprintPrefix+hash {
		return nil, errors.New("it does not match its fingerprint")
	}
	p := &Policy{
		Schema: in.Schema, Type: in.Type, Version: in.Version,
		Calibration: in.Calibration, Rules: in.Rules, OptionActions: in.OptionActions,
		FallbackAction: in.FallbackAction, AuditFraction: in.AuditFraction, Fingerprint: in.Fingerprint,
	}
	return p, p.checkDecides()
}
