package violation_test

import (
	"fmt"
	"math"
	"testing"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

var (
	identity = gate.Calibration{Method: gate.Identity}
	accept   = gate.Rule{ID: "accept", Action: gate.Accept, Scalar: gate.ScalarP, Op: gate.Below, Threshold: 0.2}
	block    = gate.Rule{ID: "block", Action: gate.Block, Scalar: gate.ScalarP, Op: gate.AtLeast, Threshold: 0.8}
)

func judge(t *testing.T, question string, p gate.Policy, target gate.Target) *violation.Judge {
	t.Helper()
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(`{"q":`+question+`}`))
	if err != nil {
		t.Fatal(err)
	}
	p.Type, p.Calibration, p.Target = asked[0].Question.Type(), identity, &target
	return &violation.Judge{Policy: &p, Question: asked[0].Question}
}

func yesOrNo(t *testing.T, metric string) *violation.Judge {
	t.Helper()
	return judge(t, `{"type":"noul"}`, gate.Policy{Rules: []gate.Rule{accept, block}}, gate.Target{Metric: metric})
}

func TestWhatAnItemCountsAs(t *testing.T) {
	segmented := judge(t, `{"type":"noul"}`, gate.Policy{Segments: &gate.Segments{
		Tag: "tenant", Values: []gate.Segment{{Value: "a", Rules: []gate.Rule{accept}}, {Value: "b"}}, Rest: []gate.Rule{block},
	}}, gate.Target{Metric: "error_budget", By: &gate.By{Tag: "tenant"}})
	byOption := judge(t, `{"options":["x","y","z"]}`, gate.Policy{Rules: []gate.Rule{{
		ID: "select", Action: gate.Select, Scalar: gate.ScalarTop, Op: gate.AtLeast, Threshold: 0.9,
		PerOption: []gate.OptionThreshold{{Value: wire.StringLabel("y"), Threshold: 0.6}, {Value: wire.StringLabel("z"), Threshold: gate.Never}},
	}}}, gate.Target{Metric: "error_budget", By: &gate.By{}})

	const none = labeled.None
	for i, c := range []struct {
		judge *violation.Judge
		item  labeled.Item
		want  string // the bound, then what it is at worst and at best
	}{
		{yesOrNo(t, "error_budget"), labeled.Item{P: []float64{0.1}, Label: 0}, "accept right right"},
		{yesOrNo(t, "error_budget"), labeled.Item{P: []float64{0.1}, Label: none}, "accept wrong right"},
		{yesOrNo(t, "error_budget"), labeled.Item{P: []float64{0.9}, Label: 0}, "block wrong wrong"},
		{yesOrNo(t, "error_budget"), labeled.Item{P: []float64{0.5}, Label: 1}, ""},
		{yesOrNo(t, "false_pass"), labeled.Item{P: []float64{0.9}, Label: 0}, ""},
		{yesOrNo(t, "miss_rate"), labeled.Item{P: []float64{0.1}, Label: 1}, "accept wrong wrong"},
		{yesOrNo(t, "miss_rate"), labeled.Item{P: []float64{0.1}, Label: 0}, "accept out out"},
		{yesOrNo(t, "miss_rate"), labeled.Item{P: []float64{0.1}, Label: none}, "accept wrong out"},
		{yesOrNo(t, "miss_rate"), labeled.Item{P: []float64{0.9}, Label: 1}, "accept right right"},
		{yesOrNo(t, "miss_rate"), labeled.Item{P: []float64{0.5}, Label: 0}, "accept out out"},
		{yesOrNo(t, "miss_rate"), labeled.Item{P: []float64{0.5}, Label: none}, "accept out right"},
		{segmented, labeled.Item{P: []float64{0.1}, Label: 1, Tag: "a"}, `accept/"a" wrong wrong`},
		{segmented, labeled.Item{P: []float64{0.1}, Label: 1, Tag: "b"}, ""},
		{segmented, labeled.Item{P: []float64{0.9}, Label: 1, Tag: "new"}, "block/ right right"},
		{byOption, labeled.Item{P: []float64{0.3, 0.7, 0}, Label: 0}, `select/"y" wrong wrong`},
		{byOption, labeled.Item{P: []float64{0.7, 0.3, 0}, Label: 0}, ""},
		{byOption, labeled.Item{P: []float64{1, 0, 0}, Label: labeled.Unlisted}, "select/ wrong wrong"},
		{byOption, labeled.Item{P: []float64{0, 0, 1}, Label: 0}, ""},
	} {
		word := func(counts, wrong bool) string {
			return map[[2]bool]string{{true, true}: "wrong", {true, false}: "right", {false, false}: "out"}[[2]bool{counts, wrong}]
		}
		var got string
		if trial, ok := c.judge.Try(c.item); ok {
			got = fmt.Sprint(trial.Bound.Key(), " ", word(trial.Pessimistic()), " ", word(trial.Optimistic()))
		}
		if got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestPredict(t *testing.T) {
	items := &labeled.Set{Type: wire.Noul}
	for _, p := range []float64{0.05, 0.15, 0.5, 0.8} {
		items.Add([]float64{p}, labeled.None)
	}
	for metric, want := range map[string]float64{"error_budget": 0.2, "false_pass": 0.1, "miss_rate": 0.2 / 1.5} {
		if got := yesOrNo(t, metric).Predict(items, identity); math.Abs(got-want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", metric, got, want)
		}
	}
}
