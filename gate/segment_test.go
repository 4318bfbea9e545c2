package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// byTenant returns a policy that blocks for "café", has no rule for "failed",
// and accepts for the rest.
func byTenant() *gate.Policy {
	p := policy(spam)
	p.Segments = &gate.Segments{
		Tag:    "tenant",
		Values: []gate.Segment{{Value: "café", Rules: []gate.Rule{block}}, {Value: "failed"}},
		Rest:   []gate.Rule{accept},
	}
	return p
}

func tagged(c gate.Call, key, value string) gate.Call {
	c.Tags = map[string]string{key: value}
	return c
}

func TestTagsChooseTheSegment(t *testing.T) {
	p := byTenant()
	p.AuditFraction = 0.1
	g := load(t, bundle(p))
	audited := ask("spam", 0.1)
	audited.DecisionID = auditedID
	for _, tt := range []struct {
		name string
		call gate.Call
		want string
	}{
		{"own rules", tagged(ask("spam", 0.9), "tenant", "café"), "BLOCK policy 0.9"},
		{"and not those of the rest", tagged(ask("spam", 0.1), "tenant", "café"), "ESCALATE policy 0.1"},
		{"decomposed", tagged(ask("spam", 0.9), "tenant", "cafe\u0301"), "BLOCK policy 0.9"},
		{"no rules", tagged(ask("spam", 0.1), "tenant", "failed"), "ESCALATE policy"},
		{"another value", tagged(ask("spam", 0.1), "tenant", "Café"), "ACCEPT policy 0.1"},
		{"another decomposed value", tagged(ask("spam", 0.1), "tenant", "cafe\u0300"), "ACCEPT policy 0.1"},
		{"not text", tagged(ask("spam", 0.1), "tenant", "cafe\u0301\xf3"), "ACCEPT policy 0.1"},
		{"empty", tagged(ask("spam", 0.1), "tenant", ""), "ACCEPT policy 0.1"},
		{"another key", tagged(ask("spam", 0.1), "Tenant", "café"), "ACCEPT policy 0.1"},
		{"no tags", ask("spam", 0.1), "ACCEPT policy 0.1"},
		{"audited", tagged(audited, "tenant", "failed"), "ESCALATE audit"},
	} {
		r := g.Decide(tt.call)
		if got := summary(r); got != tt.want || r.SegmentTag != "tenant" || r.SegmentValue != tt.call.Tags["tenant"] {
			t.Errorf("%s: got %s by %q, want %s", tt.name, got, r.SegmentTag, tt.want)
		}
		if n := testing.AllocsPerRun(100, func() { g.Decide(tt.call) }); n != 0 {
			t.Errorf("%s: %v allocations", tt.name, n)
		}
		if applied := p.ApplyFor(tt.call.Tags["tenant"], spam, tt.call.Answer.Probabilities); !r.Audit && summary(applied) != tt.want {
			t.Errorf("%s: ApplyFor gave %s", tt.name, summary(applied))
		}
	}

	kept := must(gate.Load(replace(t, encode(bundle(p)), "0.75", "0.5"), g))
	if !g.ReadsTag("tenant") || g.ReadsTag("user") || !kept.ReadsTag("tenant") || (*gate.Gate)(nil).ReadsTag("tenant") {
		t.Error("ReadsTag is not true of the segments' tag alone")
	}
}

func TestEverySpellingFindsItsSegment(t *testing.T) {
	awkward := rapid.RuneFrom([]rune("ae\u0301\u0323\u0344\u212b\u0958\u093c\u0b92\u0bd7\u1100\u1161\u11a8한\U0001d160"))
	rapid.Check(t, func(t *rapid.T) {
		value, p := rapid.StringOfN(awkward, 1, 20, -1).Draw(t, "value"), byTenant()
		p.Segments.Values[0].Value = norm.NFC.String(value)
		if r := p.ApplyFor(value, spam, []float64{1}); r.Action != gate.Block || p.Validate() != nil {
			t.Fatalf("%+q gave %s; Validate: %v", value, summary(r), p.Validate())
		}
	})
}

func TestOptionCountAndNever(t *testing.T) {
	family, picky := policy(tools, selectAt), policy(desk, selectAt)
	family.OptionCount, family.AuditFraction = &gate.OptionCount{Min: 3, Max: 4}, 0.1
	picky.Rules[0].Threshold = gate.Never
	picky.Rules[0].PerOption = []gate.OptionThreshold{{Value: wire.StringLabel("sales"), Threshold: 0.5}, {Value: wire.StringLabel("legal"), Threshold: gate.Never}}
	for q, p := range map[*wire.Question]*gate.Policy{tools: family, desk: picky} {
		if p.Validate() != nil || p.Fits(q) != nil {
			t.Errorf("Validate: %v; Fits: %v", p.Validate(), p.Fits(q))
		}
	}
	b := bundle(family, picky)
	g := load(t, b)
	b.Policies[0].GuaranteeStatus = gate.Suspended
	b.Questions["tool"] = gate.BundleQuestion{QuestionID: tools.ID(), Definition: tools, OnSuspend: gate.OnSuspendDefault}
	suspended := load(t, b)

	among := func(n int) gate.Call {
		c := ask("tool", make([]float64, n)...)
		c.Question, c.Answer.Probabilities[0] = manyTools(n), 1
		return c
	}
	audited := among(5)
	audited.DecisionID = auditedID
	const selected, outOfRange = `SELECT:tool0 policy label="tool0" 1`, "ESCALATE default out_of_range"
	for i, tt := range []struct {
		g    *gate.Gate
		call gate.Call
		want string
	}{
		{g, among(1), outOfRange},
		{g, among(2), outOfRange},
		{g, among(3), selected},
		{g, among(4), selected},
		{g, among(200), outOfRange},
		{g, audited, outOfRange},
		{suspended, among(5), "ESCALATE default suspended (suspended)"},
		{g, ask("desk", 1, 0, 0, 0), `SELECT:sales policy label="sales" 1`},
		{g, ask("desk", 0, 1, 0, 0), "ESCALATE policy 1"},
		{g, ask("desk", 0, 0, 1, 0), "ESCALATE policy 1"},
	} {
		if got := summary(tt.g.Decide(tt.call)); got != tt.want {
			t.Errorf("case %d: got %s, want %s", i, got, tt.want)
		}
	}
}

func TestLoadIgnoresBadSegments(t *testing.T) {
	good := encode(bundle(byTenant()))
	for _, tt := range []struct{ old, new, warning string }{
		{`"threshold":0.75`, `"threshold":null`, "threshold is missing"},
		{`"threshold":0.25`, `"threshold":null`, "threshold is missing"},
		{`"op":"ge"`, `"op":"gt"`, "segments: values[0]: rules[0]: op"},
		{`"failed"`, `"cafe\u0301"`, "same value"},
		{`"tag":"tenant"`, `"tag":null`, "tag must be"},
	} {
		g := must(gate.Load(rehash(replace(t, good, tt.old, tt.new)), nil))
		if r := g.Decide(ask("spam", 0.1)); r.Reason != gate.ReasonFingerprintMismatch || !strings.Contains(fmt.Sprint(g.Warnings()), tt.warning) {
			t.Errorf("%s: got %s, warnings %v", tt.new, summary(r), g.Warnings())
		}
	}
}
