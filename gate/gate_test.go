package gate_test

import (
	"math"
	"testing"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

func TestDecideFindsThePolicy(t *testing.T) {
	audited, paused := policy(spam, accept), policy(spam, accept)
	audited.ModelServed, audited.AuditFraction = "audited", 0.1
	paused.ModelServed = "paused"
	pinned := choice("Which tool?", `"a"`, `"b"`)
	unnamed := choice("Which team?", `"a"`, `"b"`)
	b := bundle(paused, policy(desk, selectAt), policy(spam, accept, block), audited, policy(tools, selectAt), policy(unnamed, selectAt))
	b.Policies[0].GuaranteeStatus, b.Policies[1].GuaranteeStatus = gate.Suspended, gate.Suspended
	b.Questions["spam"] = gate.BundleQuestion{QuestionID: spam.ID(), Definition: spam, DefaultAction: gate.Block, OnSuspend: gate.OnSuspendDefault}
	b.Questions["spam2"] = gate.BundleQuestion{QuestionID: spam.ID(), Definition: spam, DefaultAction: gate.Accept}
	b.Questions["pinned"] = gate.BundleQuestion{QuestionID: pinned.ID(), Definition: pinned}
	g := load(t, b)

	type call = gate.Call
	yes := func(p ...float64) wire.Answer { return wire.Answer{Probabilities: p} }
	refusal := wire.Answer{Refusal: true}
	for _, tt := range []struct {
		name string
		call call
		want string
	}{
		{"by name", call{Name: "spam", Model: "m", Answer: yes(0.1)}, "ACCEPT policy 0.1"},
		{"by definition under any name", call{Name: "other", Question: spam, Model: "m", Answer: yes(0.1)}, "ACCEPT policy 0.1"},
		{"definition before name", call{Name: "desk", Question: spam, Model: "m", Answer: yes(0.1)}, "ACCEPT policy 0.1"},
		{"active policy whose name moved on", call{Name: "desk", Question: unnamed, Model: "m", Answer: yes(0, 1)}, `SELECT:b policy label="b" 1`},
		{"by family", call{Question: manyTools(2), Model: "m", Answer: yes(0.1, 0.9)}, `SELECT:tool1 policy label="tool1" 0.9`},
		{"question before family", call{Name: "tool", Question: pinned, Model: "m", Answer: yes(0.1, 0.9)}, "ESCALATE default no_policy"},
		{"family with no options", call{Name: "tool", Model: "m", Answer: yes(0.1, 0.9)}, "ESCALATE default invalid_probabilities"},
		{"family with no answer", call{Name: "tool", Model: "m"}, "ESCALATE default invalid_probabilities"},
		{"reworded", call{Name: "spam", Question: reworded, Model: "m", Answer: refusal}, "BLOCK default question_changed"},
		{"unknown name", call{Name: "other", Answer: refusal}, "ESCALATE default no_policy"},
		{"unknown definition", call{Name: "other", Question: reworded, Model: "m", Answer: yes(0.1)}, "ESCALATE default no_policy"},
		{"two names share a policy", call{Name: "spam2", Model: "m", Answer: yes(0.1)}, "ACCEPT policy 0.1"},
		{"two names keep their defaults", call{Name: "spam2", Question: spam, Answer: refusal}, "ACCEPT default refusal"},

		{"refusal before model", call{Name: "spam", Answer: refusal}, "BLOCK default refusal"},
		{"caller's default first", call{Name: "spam", Answer: refusal, Default: "SELECT:x"}, "SELECT:x default refusal"},
		{"no answer", call{Name: "spam"}, "BLOCK default invalid_probabilities"},
		{"too long", call{Name: "spam", Model: "m", Answer: yes(0.5, 0.5)}, "BLOCK default invalid_probabilities"},
		{"too short", call{Name: "urgency", Model: "m", Answer: yes(0.5, 0.5)}, "ESCALATE default invalid_probabilities"},
		{"above 1", call{Name: "spam", Model: "m", Answer: yes(1.0001)}, "BLOCK default invalid_probabilities"},
		{"NaN", call{Name: "spam", Model: "m", Answer: yes(math.NaN())}, "BLOCK default invalid_probabilities"},
		{"negative", call{Name: "urgency", Model: "m", Answer: yes(-0.1, 0.6, 0.5)}, "ESCALATE default invalid_probabilities"},
		{"plain lists are not rescaled", call{Name: "urgency", Model: "m", Answer: yes(0.33, 0.33, 0.33)}, "ESCALATE default invalid_probabilities"},

		{"no model", call{Name: "spam", Answer: yes(0.1)}, "BLOCK default model_unknown"},
		{"other model", call{Name: "spam", Model: "n", Answer: yes(0.1), Stale: true}, "BLOCK default model_mismatch"},
		{"no policy", call{Name: "urgency", Model: "m", Answer: yes(1, 0, 0), Stale: true}, "ESCALATE default no_policy"},
		{"stale before suspended", call{Name: "spam", Model: "paused", Answer: yes(0.1), Stale: true}, "BLOCK default stale_policy"},
		{"suspended", call{Name: "spam", Model: "paused", Answer: yes(0.1)}, "BLOCK default suspended (suspended)"},
		{"suspended and kept", call{Name: "desk", Model: "m", Answer: yes(1, 0, 0, 0)}, `SELECT:sales policy label="sales" 1 (suspended)`},

		{"audited", call{Name: "spam", Model: "audited", DecisionID: auditedID, Answer: yes(0.1)}, "ESCALATE audit"},
		{"not audited", call{Name: "spam", Model: "audited", DecisionID: plainID, Answer: yes(0.1)}, "ACCEPT policy 0.1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := g.Decide(tt.call)
			if got := summary(r); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
			decided := r.Source != gate.SourceDefault
			if decided != (r.PolicyVersion == 3) || decided != (r.PolicyFingerprint != "") ||
				r.Audit != (r.Source == gate.SourceAudit) || r.DecisionID != tt.call.DecisionID {
				t.Errorf("inconsistent result %+v", r)
			}
			if n := testing.AllocsPerRun(10, func() { g.Decide(tt.call) }); n != 0 {
				t.Errorf("%v allocations", n)
			}
		})
	}
}

func TestDecideAppliesTheRules(t *testing.T) {
	picky := selectAt
	picky.PerOption = []gate.OptionThreshold{{Value: wire.BoolLabel(true), Threshold: 0.9}, {Value: wire.StringLabel("legal"), Threshold: 0.3}}
	routing := policy(desk, picky)
	routing.OptionActions = []wire.Label{wire.StringLabel("legal")}
	low, high, greedy := accept, block, block
	low.Scalar, high.Scalar, greedy.Threshold = gate.Tail(1), gate.Tail(2), 0
	empty, overlapping := policy(spam), policy(spam, accept, greedy)
	empty.ModelServed, overlapping.ModelServed = "empty", "overlapping"
	g := load(t, bundle(policy(spam, accept, block), routing, policy(urgency, low, high), empty, overlapping))

	on := func(model string, c gate.Call) gate.Call { c.Model = model; return c }
	for _, tt := range []struct {
		name string
		call gate.Call
		want string
	}{
		{"identity does not clamp", ask("spam", 0), "ACCEPT policy 0"},
		{"lt is strict", ask("spam", 0.25), "ESCALATE policy 0.25"},
		{"ge is not", ask("spam", 0.75), "BLOCK policy 0.75"},
		{"first rule wins", on("overlapping", ask("spam", 0.1)), "ACCEPT policy 0.1"},
		{"no rules", on("empty", ask("spam", 0.1)), "ESCALATE policy"},
		{"first option wins a tie", ask("desk", 0.5, 0, 0, 0.5), `SELECT:sales policy label="sales" 0.5`},
		{"divided by the sum", ask("desk", 0.4998, 0.2, 0.2, 0.0997), `SELECT:sales policy label="sales" 0.50005`},
		{"threshold raised", ask("desk", 0.2, 0, 0.8, 0), "ESCALATE policy 0.8"},
		{"boolean option", ask("desk", 0, 0, 1, 0), "SELECT:true policy label=true 1"},
		{"a string is not the boolean", ask("desk", 0.2, 0, 0, 0.8), `SELECT:true policy label="true" 0.8`},
		{"threshold lowered, option blocked", ask("desk", 0.25, 0.375, 0.25, 0.125), `BLOCK policy label="legal" 0.375`},
		{"low tail", ask("urgency", 0.875, 0.0625, 0.0625), "ACCEPT policy 0.125"},
		{"scalar of the rule that fired", ask("urgency", 0.125, 0.125, 0.75), "BLOCK policy 0.75"},
		{"scalar of the first rule", ask("urgency", 0.25, 0.25, 0.5), "ESCALATE policy 0.75"},
	} {
		if got := summary(g.Decide(tt.call)); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestNilGateIsEmpty(t *testing.T) {
	var g *gate.Gate
	if got := summary(g.Decide(ask("spam", 0.1))); got != "ESCALATE default no_policy" {
		t.Errorf("got %s", got)
	}
	if g.Question("spam") != nil || g.ETag() != "" || g.Warnings() != nil {
		t.Error("a nil gate has content")
	}
}

func TestAuditedHashesTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := uuid.UUID(rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "id"))
		if d := draw(id); gate.Audited(id, d-1e-12) || !gate.Audited(id, d+1e-12) || gate.Audited(id, 0) {
			t.Fatalf("%s is not drawn at %v", id, d)
		}
	})
}

func TestResultJSON(t *testing.T) {
	id := uuid.MustParse("019b0000-abcd-7def-8000-000000000001")
	for want, r := range map[string]gate.Result{
		`{"action":"ESCALATE","label":null,"source":"default","reason":"no_policy","policy_version":null,"policy_fingerprint":null,"decision_id":null,"audit":false,"scalar":null}`: {
			Action: gate.Escalate, Source: gate.SourceDefault, Reason: gate.ReasonNoPolicy,
		},
		`{"action":"SELECT:false","label":false,"source":"policy","reason":null,"policy_version":2,"policy_fingerprint":"f","decision_id":"` + id.String() + `","audit":false,"scalar":0}`: {
			Action: "SELECT:false", Label: wire.BoolLabel(false), Source: gate.SourcePolicy, PolicyVersion: 2, PolicyFingerprint: "f", DecisionID: id, HasScalar: true,
		},
	} {
		if got := string(must(json.Marshal(r))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestParseAction(t *testing.T) {
	for text, valid := range map[string]bool{
		"ACCEPT": true, "BLOCK": true, "ESCALATE": true, "SELECT:a b:c": true,
		"": false, "accept": false, "SELECT": false, "SELECT:": false, "SELECT:\xff": false,
	} {
		if action, err := gate.ParseAction(text); (err == nil) != valid || valid && string(action) != text {
			t.Errorf("%q: got %q, %v", text, action, err)
		}
	}
}
