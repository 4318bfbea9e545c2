package compile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/gate"
)

func tagged(runs map[string][]run) compile.Input {
	in := input(yesOrNo, highBlocks)
	for tag, some := range runs {
		for _, r := range some {
			r.addTo(in.Items, tag)
		}
	}
	return in
}

func TestSegmentsByTag(t *testing.T) {
	// With four segments, one of its own takes 4 × 86 items.
	in := tagged(map[string][]run{
		"good":  {{0.1, 0, 400, 0}, {0.3, 0, 400, 0}},
		"fair":  {{0.1, 0, 244, 0}, {0.3, 40, 60, 0}},
		"poor":  {{0.1, 100, 300, 0}},
		"small": {{0.1, 0, 200, 0}, {0.45, 70, 73, 0}},
		"":      {{0.1, 0, 50, 0}},
	})
	target := by(risk("false_pass", 0.05), "tenant")
	r, err := compile.Compile(t.Context(), in, target)
	if err != nil {
		t.Fatal(err)
	}
	policy := policyOf(t, in, target, r)
	const want = `With confidence 95%, in each segment by the tag "tenant", at most 5% of the cases that the accept rule decides are wrong, on traffic like the sample. ` +
		`For "fair" it accepts when P(yes) is below 0.2. For "good" it accepts when P(yes) is at most 0.3. For "poor" it escalates. ` +
		`For the rest, taken together, it accepts when P(yes) is below 0.275.`
	if got := policy.Guarantee.Statement; got != want || len(r.Rules) != 0 || r.Guarantee.N["accept"] != 244+800+250 {
		t.Errorf("got %+v", r)
	}
	for tag, want := range map[string]gate.Action{"good": gate.Accept, "fair": gate.Escalate, "poor": gate.Escalate, "new": gate.Accept, "": gate.Accept} {
		if got := verdict(policy, yesOrNo, tag, 0.25); got != want {
			t.Errorf("%q gets %s, want %s", tag, got, want)
		}
	}
	var measured []string
	for _, m := range r.Metrics.Tune.Segments {
		measured = append(measured, fmt.Sprint(m.Value.JSON(), " ", m.N, " ", m.Rules["accept"].Fired))
	}
	if got := strings.Join(measured, ", "); got != `"fair" 344 244, "good" 800 800, "poor" 400 0, null 393 250` {
		t.Errorf("the segments measure %s", got)
	}
	if warned := strings.Join(r.Warnings, " "); !strings.Contains(warned, "in 1 of 4 segments") || strings.Contains(warned, "poor") {
		t.Errorf("it warns: %s", warned)
	}
}

func TestSegmentsAndRulesShareDelta(t *testing.T) {
	// At δ/2 it takes 72 right answers to pass, and at δ/4 it takes 86.
	for _, c := range []struct {
		metric string
		least  int
	}{{"false_pass", 72}, {"error_budget", 86}} {
		for rest, certified := range map[int]bool{c.least: true, c.least - 1: false} {
			in := tagged(map[string][]run{"large": {{0.1, 0, 400, 0}}, "": {{0.1, 0, rest, 0}}})
			if p := compiled(t, in, by(risk(c.metric, 0.05), "tenant")); (len(p.Segments.Rest) > 0) != certified {
				t.Errorf("%s with %d in the rest: %s", c.metric, rest, p.Guarantee.Statement)
			}
		}
	}
}

func TestTheCapIsOnAllSegmentsTogether(t *testing.T) {
	in := tagged(map[string][]run{
		"good": {{0.1, 0, 1000, 0}, {0.7, 150, 50, 0}, {0.9, 300, 0, 0}},
		"poor": {{0.1, 200, 300, 0}},
	})
	target := by(risk("false_pass", 0.05), "tenant")
	policy := compiled(t, in, capped(target, 0.36))
	if got := spell(policy.Segments.Values[0].Rules); got != "accept lt 0.4, block ge 0.8" || policy.Metrics.Tune.Escalated != 0.35 {
		t.Errorf("got %s, which escalates %v", got, policy.Metrics.Tune.Escalated)
	}
	if _, vouched := policy.Guarantee.N["block"]; vouched || !strings.Contains(policy.Guarantee.Statement, "at least 0.8, with no guarantee.") {
		t.Errorf("the guarantee is %+v", policy.Guarantee)
	}
	_, err := compile.Compile(t.Context(), in, capped(target, 0.2))
	if e, ok := errors.AsType[*compile.InfeasibleError](err); !ok || !strings.Contains(e.Detail, "set max_escalation to 0.25") {
		t.Errorf("got %v", err)
	}
}

func TestManySegmentsMakeAShortStatement(t *testing.T) {
	runs := map[string][]run{}
	for i := range gate.MaxSegments + 20 {
		runs[fmt.Sprint(i, strings.Repeat("x", 100))] = []run{{0.1, 0, 100, 0}}
	}
	policy := compiled(t, tagged(runs), by(risk("false_pass", 0.3), "tenant"))
	if s := policy.Guarantee.Statement; len(policy.Segments.Values) != gate.MaxSegments || len(s) > 1000 || !strings.Contains(s, "lists 95 more") {
		t.Errorf("%d segments: %s", len(policy.Segments.Values), s)
	}
}

func TestSegmentsByOption(t *testing.T) {
	a, b, c := []float64{0.9, 0.1, 0, 0}, []float64{0, 1, 0, 0}, []float64{0, 0, 0.95, 0.05}
	for few, rest := range map[int]gate.Action{20: gate.Escalate, 200: "SELECT:c"} {
		in := batches(oneOf4, compile.Actions{}, batch{a, 0, 4000}, batch{b, 1, 300}, batch{b, 0, 100}, batch{c, 2, few})
		policy := compiled(t, in, by(risk("error_budget", 0.05), ""))
		got := fmt.Sprint(verdict(policy, oneOf4, "", a...), " ", verdict(policy, oneOf4, "", b...), " ", verdict(policy, oneOf4, "", c...))
		if got != "SELECT:a ESCALATE "+string(rest) || policy.Rules[0].PerOption[1].Threshold != gate.Never {
			t.Errorf("got %s from %+v", got, policy.Rules)
		}
		if m := policy.Metrics.Tune.Segments; len(m) != 3 || m[0].Automated != 1 || m[1].N != 400 || m[1].Automated != 0 || m[2].N != few {
			t.Errorf("the segments measure %+v", m)
		}
	}
}

func TestAFamily(t *testing.T) {
	two, three := []float64{0.05, 0.95}, []float64{0.8, 0.1, 0.1}
	in := batches(oneOf4.Family(), compile.Actions{}, batch{two, 1, 500}, batch{three, 0, 400}, batch{three, labeled.Unlisted, 100})
	policy := compiled(t, in, risk("error_budget", 0.05))
	if *policy.OptionCount != (gate.OptionCount{Min: 2, Max: 3}) || policy.Metrics.Tune.Automated != 0.5 {
		t.Errorf("lists of %+v, and %+v", policy.OptionCount, policy.Metrics.Tune)
	}
	other := batches(in.Question, in.Actions, batch{[]float64{1}, 0, 1}, batch{two, labeled.Unlisted, 1}, batch{[]float64{0, 0, 1}, 2, 1}, batch{[]float64{1, 0, 0, 0}, 0, 1})
	if m := compile.Measure(policy, in.Question, other.Items); m.N != 4 || m.Rules["select"].Fired != 2 || m.Rules["select"].Wrong != 1 {
		t.Errorf("on other lists: %+v", m)
	}
}

func TestRepeatsOfACaseAreNoMoreEvidence(t *testing.T) {
	for cases, certified := range map[int]bool{58: false, 59: true} {
		in := input(yesOrNo, highBlocks)
		for i := range 10 * cases {
			in.Items.Append(labeled.Item{P: []float64{0.1}, Case: uint64(1 + i%cases)})
		}
		r, err := compile.Compile(t.Context(), in, risk("false_pass", 0.05))
		if few, ok := errors.AsType[*compile.NotEnoughLabelsError](err); !certified && (!ok || few.Need != 590) {
			t.Errorf("%d cases: %v", cases, err)
		}
		if certified && (err != nil || !strings.Contains(fmt.Sprint(r.Guarantee.Assumptions), "design effect of up to 10.00")) {
			t.Errorf("%d cases: %+v, %v", cases, r, err)
		}
	}
}

func TestLoneDecisionsThatARuleLeavesOutDoNotHideItsSessions(t *testing.T) {
	for sessions, certified := range map[int]bool{9: false, 120: true} {
		in := input(yesOrNo, highBlocks)
		for i := range 40 * sessions {
			in.Items.Append(labeled.Item{P: []float64{0.1}, Case: uint64(1 + i%sessions)})
		}
		for range 4400 {
			in.Items.Append(labeled.Item{P: []float64{0.9}, Label: 1})
		}
		r, err := compile.Compile(t.Context(), in, risk("false_pass", 0.05))
		if !certified && !strings.Contains(fmt.Sprint(err), "40.0 of them count as one") {
			t.Errorf("%d sessions: %+v, %v", sessions, r, err)
		}
		if certified && (err != nil || !strings.Contains(fmt.Sprint(r.Guarantee.Assumptions), "design effect of up to 40.00")) {
			t.Errorf("%d sessions: %+v, %v", sessions, r, err)
		}
	}
}

func TestTheRestOfATimeWithoutTagsCertifiesNothing(t *testing.T) {
	// Those with no tag are nearly all the good tenant's, and would vouch for the small one.
	in := tagged(map[string][]run{"": {{0.1, 20, 1480, 0}}, "good": {{0.1, 0, 570, 0}}, "small": {{0.1, 10, 20, 0}}})
	in.TaggedSince = time.Date(2026, 3, 2, 9, 15, 0, 0, time.UTC)
	target := by(risk("false_pass", 0.05), "tenant")
	r, err := compile.Compile(t.Context(), in, target)
	if err != nil {
		t.Fatal(err)
	}
	policy := policyOf(t, in, target, r)
	if verdict(policy, yesOrNo, "good", 0.1) != gate.Accept || verdict(policy, yesOrNo, "small", 0.1) != gate.Escalate ||
		!strings.Contains(strings.Join(r.Warnings, " "), "since 2026-03-02T09:15:00Z") {
		t.Errorf("%s %s", policy.Guarantee.Statement, r.Warnings)
	}
}
