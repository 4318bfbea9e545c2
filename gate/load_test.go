package gate_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func replace(t *testing.T, document []byte, old, replacement string) []byte {
	t.Helper()
	if !strings.Contains(string(document), old) {
		t.Fatalf("no %s in %s", old, document)
	}
	return []byte(strings.ReplaceAll(string(document), old, replacement))
}

// rehash gives an edited bundle the hashes that its writer would have.
func rehash(document []byte) []byte {
	hash := func(v any) string {
		return fmt.Sprintf("%x", sha256.Sum256(must(wire.AppendCanonical(nil, must(json.Marshal(v))))))
	}
	var b map[string]any
	must(0, json.Unmarshal(document, &b))
	for _, listed := range b["policies"].([]any) {
		p := listed.(map[string]any)["policy"].(map[string]any)
		delete(p, "fingerprint")
		p["fingerprint"] = "sha256:" + hash(p)
	}
	delete(b, "etag")
	delete(b, "generated_at")
	b["etag"] = hash(b)
	return must(json.Marshal(b))
}

func TestLoadEditedBundle(t *testing.T) {
	const works, ignored = "ACCEPT policy 0.1", "ESCALATE default fingerprint_mismatch"
	good := encode(bundle(policy(spam, accept), policy(desk, selectAt)))
	for _, tt := range []struct {
		name, old, new string
		rehash         bool
		want, warning  string
	}{
		{"spacing and spelling", `"threshold":0.25`, ` "\u0074hreshold" : 25e-2 `, false, works, ""},
		{"another time", `"generated_at":"0001`, `"generated_at":"2030`, false, works, ""},
		{"wrong etag", `"etag":"`, `"etag":"0`, false, works, "etag"},
		{"unknown bundle member", `"etag":`, `"note":1,"etag":`, true, works, ""},
		{"unknown bundle member, not hashed", `"etag":`, `"note":1,"etag":`, false, works, "etag"},
		{"unknown rule member", `"op":"lt"`, `"op":"lt","note":[1],"Threshold":0`, true, works, ""},
		{"unknown rule member, not hashed", `"op":"lt"`, `"op":"lt","note":[1]`, false, ignored, "fingerprint"},
		{"unknown definition member", `"true":null`, `"true":null,"maybe":1`, true, works, "does not match its id"},
		{"null optional member", `"version":3`, `"version":3,"fit_id":null,"option_actions":null`, true, works, ""},
		{"new kind of guarantee", `"reason":"manual"`, `"reason":{"new":true}`, true, works, ""},
		{"hidden duplicate", `"rules":[{"id":"accept"`, `"rules":[{"per_option":[{"value":"x","threshold":0}]}],"rules":[{"id":"accept"`, false, works, ""},
		{"tampered", `"threshold":0.25`, `"threshold":0.99`, false, ignored, "fingerprint"},
		{"unknown operator", `"op":"lt"`, `"op":"le"`, true, ignored, `op "le"`},
		{"unknown scalar", `"scalar":"p"`, `"scalar":"margin"`, true, ignored, "scalar must be"},
		{"no threshold", `"threshold":0.25`, `"threshold":null`, true, ignored, "threshold is missing"},
		{"threshold as text", `"threshold":0.25`, `"threshold":"0.25"`, true, ignored, "policies[0]"},
		{"unreadable default", `"spam":{`, `"spam":{"default_action":"ALLOW",`, true, works, "ALLOW"},
		{"unreadable definition", `"Is it spam?"`, `null`, true, "ESCALATE default invalid_probabilities", "definition"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			edited := replace(t, good, tt.old, tt.new)
			if tt.rehash {
				edited = rehash(edited)
			}
			g := must(gate.Load(edited, nil))
			if got := summary(g.Decide(ask("spam", 0.1))); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
			if got := g.Warnings(); (got == nil) != (tt.warning == "") || !strings.Contains(fmt.Sprint(got), tt.warning) {
				t.Errorf("warnings %v, want %q", got, tt.warning)
			}
			if r := g.Decide(ask("desk", 1, 0, 0, 0)); r.Source != gate.SourcePolicy {
				t.Errorf("the other policy gave %s", summary(r))
			}
		})
	}
}

func TestLoadKeepsTheLastGoodPolicy(t *testing.T) {
	next := policy(spam, block)
	next.Version = 4
	tampered := replace(t, encode(bundle(next)), "0.75", "0.05")
	foreign := bundle(policy(spam, accept))
	foreign.ProjectID = uuid.New()

	g := load(t, bundle(policy(spam, accept)))
	for i, step := range []struct {
		bundle []byte
		want   string
	}{
		{tampered, "ACCEPT policy 0.1"},
		{tampered, "ACCEPT policy 0.1"},
		{encode(bundle(next)), "ESCALATE policy 0.1"},
		{encode(bundle()), "ESCALATE default no_policy"},
		{tampered, "ESCALATE default fingerprint_mismatch"},
		{encode(foreign), "ACCEPT policy 0.1"},
		{tampered, "ESCALATE default fingerprint_mismatch"},
	} {
		g = must(gate.Load(step.bundle, g))
		if got := summary(g.Decide(ask("spam", 0.1))); got != step.want {
			t.Errorf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}

func TestLoadKeepsAPolicyWhoseAddressIsDamaged(t *testing.T) {
	p := policy(spam, accept)
	p.PolicyID = uuid.New()
	b := bundle(p)
	previous := load(t, b)
	for _, field := range []*string{&p.ModelServed, &p.QuestionID} {
		*field += "x"
		g := must(gate.Load(encode(b), previous))
		if got := summary(g.Decide(ask("spam", 0.1))); got != "ACCEPT policy 0.1" {
			t.Errorf("with %s: got %s", *field, got)
		}
	}
}

func TestLoadIgnoresAPolicyOfAnotherType(t *testing.T) {
	p := policy(desk, selectAt)
	p.QuestionID = reworded.ID()
	call := ask("", 1)
	call.Question = reworded
	if got := summary(load(t, bundle(p)).Decide(call)); got != "ESCALATE default fingerprint_mismatch" {
		t.Errorf("got %s", got)
	}
}

func TestLoadRefusesWhatIsNotABundle(t *testing.T) {
	for _, text := range []string{
		"", "null", "[]", "{}", `{"schema":"bundle/2"}`, `{"schema":"bundle/1"} x`, `{"schema":"bundle/1","policies":{}}`,
		`{"schema":"bundle/1","x":` + strings.Repeat("[", 1e6),
	} {
		if g, err := gate.Load([]byte(text), nil); g != nil || err == nil {
			t.Errorf("%.40q was loaded", text)
		}
	}
}

func TestETag(t *testing.T) {
	a, later, other := bundle(policy(spam, accept)), bundle(policy(spam, accept)), bundle(policy(spam, block))
	later.GeneratedAt = time.Now()
	if got := load(t, a).ETag(); got != a.ETag || got != load(t, later).ETag() || got == load(t, other).ETag() {
		t.Errorf("got %s; sealed %s, later %s, other %s", got, a.ETag, later.ETag, other.ETag)
	}
}

func FuzzLoad(f *testing.F) {
	p, tail := certified(), block
	tail.Scalar = gate.Tail(2)
	seed := encode(bundle(p, policy(desk, selectAt), policy(tools, selectAt), policy(urgency, tail)))
	f.Add(seed, []byte(`{"schema":"policy/1","rules":[]}`), 0.5)
	f.Add([]byte(`{"schema":"bundle/1","policies":[{},null],"questions":{"spam":null}}`), must(json.Marshal(p)), 1.0)
	previous := must(gate.Load(seed, nil))

	f.Fuzz(func(t *testing.T, bundleJSON, policyJSON []byte, v float64) {
		documents := [][]byte{bundleJSON}
		// Sealing takes a mutated policy past the fingerprint check.
		var p gate.Policy
		if _, err := wire.AppendCanonical(nil, policyJSON); err == nil && json.Unmarshal(policyJSON, &p) == nil && p.Seal() == nil {
			if b := bundle(&p); b.Seal() == nil {
				documents = append(documents, encode(b))
			}
		}
		for _, document := range documents {
			g, err := gate.Load(document, previous)
			if err != nil {
				continue
			}
			for _, call := range []gate.Call{ask("spam", v), ask("desk", v, 0, 1-v, 0), ask("urgency", v, 0, 1-v), ask("tool")} {
				if r := g.Decide(call); r.Action == "" || r.Action == gate.Select || math.IsNaN(r.Scalar) {
					t.Fatalf("%s: %+v", call.Name, r)
				}
			}
		}
	})
}
