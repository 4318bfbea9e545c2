package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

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
		tags:    map[string]bool{},
		byName:  map[string]*entry{},
		byID:    map[string]*entry{},
	}
	if etag != b.ETag {
		g.warn("the bundle does not match its etag")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Questions)) {
		g.addQuestion(name, b.Questions[name])
	}
	ignored := map[uuid.UUID]bool{}
	for i, received := range b.Policies {
		if id, err := g.addPolicy(received); err != nil {
			ignored[id] = id != uuid.Nil
			g.warn("policies[%d] is ignored: %w", i, err)
		}
	}
	for i, received := range b.Cascades {
		if err := g.addCascade(received); err != nil {
			g.warn("cascades[%d] is ignored: %w", i, err)
		}
	}
	if previous != nil && previous.project == g.project {
		g.inherit(previous, ignored)
	}
	g.listTags()
	return g, nil
}

func (g *Gate) listTags() {
	for _, e := range g.byID {
		for _, active := range e.policies {
			if active != nil && active.Policy.Segments != nil {
				g.tags[active.Policy.Segments.Tag] = true
			}
		}
	}
}

func (g *Gate) warn(format string, args ...any) {
	g.warnings = append(g.warnings, fmt.Errorf(format, args...))
}

// addEntry makes an entry, which is the one found by id if it is the first.
// Entries with one id share their policies.
func (g *Gate) addEntry(id string) *entry {
	if first := g.byID[id]; first != nil {
		return &entry{id: id, policies: first.policies, cascades: first.cascades}
	}
	g.byID[id] = &entry{id: id, policies: byModel{}, cascades: byModel{}}
	return g.byID[id]
}

func (g *Gate) addQuestion(name string, received receivedQuestion) {
	e := g.addEntry(received.QuestionID)
	g.byName[name] = e
	e.onSuspend = received.OnSuspend

	var err error
	if e.question, err = readDefinition(received.Definition); err != nil {
		g.warn("the definition of question %q is ignored: %w", name, err)
	} else if hash, err := hashObject(received.Definition); err != nil || e.id != "q_"+hash[:32] {
		g.warn("the definition of question %q does not match its id", name)
	}
	if received.DefaultAction != "" {
		if e.defaultAction, err = ParseAction(received.DefaultAction); err != nil {
			g.warn("the default action of question %q is ignored: %w", name, err)
		}
	}
}

// addPolicy returns the policy's id, if it can be read, even with an error.
func (g *Gate) addPolicy(received receivedPolicy) (uuid.UUID, error) {
	var head policyHead
	if err := json.Unmarshal(received.Policy, &head); err != nil {
		return uuid.Nil, err
	}
	id, _ := uuid.Parse(head.PolicyID) // No verdict depends on it.
	e := g.entryFor(head.QuestionID)
	held := e.policies[head.ModelServed]
	e.policies[head.ModelServed] = held // lists the model even if the policy fails

	p, err := readPolicy(received.Policy)
	switch {
	case err != nil:
		return id, err
	case e.question != nil && e.question.Type() != p.Type:
		return id, p.Fits(e.question)
	case held != nil:
		return id, errors.New("an earlier policy is for the same question and model")
	}
	p.PolicyID = id
	e.policies[head.ModelServed] = &BundlePolicy{Policy: p, GuaranteeStatus: cmp.Or(received.GuaranteeStatus, NoGuarantee)}
	return id, nil
}

func (g *Gate) entryFor(id string) *entry {
	if e := g.byID[id]; e != nil {
		return e
	}
	return g.addEntry(id)
}

// inherit keeps the earlier policies that ignored ones would have replaced. It
// also goes by policy id, since the damage may be in the question or the model.
func (g *Gate) inherit(previous *Gate, ignored map[uuid.UUID]bool) {
	for id, before := range previous.byID {
		for model, good := range before.policies {
			var current byModel
			if e := g.byID[id]; e != nil {
				current = e.policies
			}
			active, listed := current[model]
			if good != nil && active == nil && (listed || ignored[good.Policy.PolicyID]) {
				g.entryFor(id).policies[model] = good
			}
		}
	}
}
