package sample_test

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	yes, no = "true", "false"
	none    = labeled.None
)

var innocent = &sample.DefaultRule{AfterDays: 30, Label: wire.BoolLabel(false)}

var cases = map[string]struct {
	set       func(*sample.Spec)
	decisions []decision
	advice    string // a part of it, or "" for none
	assumes   string // a part of the assumptions, or "" if they only name live decisions
}{
	"nothing": {},
	"the group": {decisions: []decision{
		{want: 1, label: yes},
		{want: 0, label: no, twice: true, ref: "a"},
		{want: out, label: yes, model: "other"},
		{want: out, label: yes, shadow: true},
		{want: out, label: yes, refusal: true},
		{want: out, label: "1", question: levels},
	}},
	"maturity and the window": {
		set: func(s *sample.Spec) { s.HorizonDays = 10 },
		decisions: []decision{
			{want: out, label: yes, age: 9.9},
			{want: 1, label: yes, age: 10},
			{want: 1, label: yes, age: 99.9},
			{want: out, label: yes, age: 100},
		},
		advice: "The window of 90 days leaves out the oldest 1",
	},
	"audits wait for their review": {
		set: func(s *sample.Spec) { s.HorizonDays = 10 },
		decisions: []decision{
			{want: out, label: yes, age: 12.9, audit: true, policy: 1},
			{want: 1, label: yes, age: 13, audit: true, policy: 1},
			{want: 1, label: yes, age: 102.9, audit: true, policy: 1},
			{want: out, label: yes, age: 103, audit: true, policy: 1},
		},
		advice: "the newest 1",
	},
	"an import goes by its dates, or with none counts at once": {
		set: func(s *sample.Spec) { s.HorizonDays = 120 },
		decisions: []decision{
			{want: 1, label: yes, imported: true, age: -0.001},
			{want: out, label: no, imported: true, age: 119},
			{want: 0, label: no, imported: true, age: 121},
			{want: out, label: no, imported: true, age: 211},
		},
		advice: "leaves out 1 imported rows with older dates: raise window_days, or set pool", assumes: "imported",
	},
	"imports grow old": {
		set:       func(s *sample.Spec) { s.Now = now.AddDate(0, 0, 91) },
		decisions: []decision{{want: out, label: yes, imported: true}},
		advice:    "window_days",
	},
	"more imports than live decisions": {
		decisions: []decision{{want: 1, label: yes, imported: true}, {want: 0, label: no, imported: true}, {want: out, label: yes}},
		advice:    "leaves out 1 live decisions: set pool", assumes: "imported",
	},
	"pooled": {
		set:       func(s *sample.Spec) { s.Pool = true },
		decisions: []decision{{want: 1, label: yes, imported: true, age: 300}, {want: 1, label: yes}, {want: out, label: yes, age: 91}},
		advice:    "the oldest 1", assumes: "pool: true",
	},
	"since a time": {
		set: func(s *sample.Spec) { s.Since, s.Pool = now.AddDate(0, 0, -5), true },
		decisions: []decision{
			{want: out, label: yes, imported: true, age: 6},
			{want: out, label: yes, age: 5.1},
			{want: out, label: yes, age: 5.1, policy: 1, audit: true},
			{want: 1, label: yes, age: 4.9, policy: 1, audit: true},
		},
		advice: "Starting at",
	},
	"a repeat counts like any other": {
		decisions: []decision{
			{want: 1, ref: "a", age: 2, outcomes: []outcome{{label: yes, byRef: true}}},
			{want: 1, ref: "a", age: 1},
			{want: out, ref: "b", age: 95},
			{want: 0, ref: "b", label: no},
		},
		advice: "the oldest 1",
	},
	"a candidate's answers, whose primary decisions count": {
		decisions: []decision{
			{want: 1, model: "old", candidate: true, age: 5, policy: 1, audit: true, label: yes},
			{want: 0, model: "old", candidate: true, age: 5, policy: 1, audit: true, ref: "a", outcomes: []outcome{{label: no, byRef: true}}},
			{want: out, model: "old", candidate: true, age: 5, policy: 1, label: yes},
			{want: out, model: "old", age: 5, policy: 1, audit: true, label: yes},
		},
		advice: "only if audited, which leaves out 1", assumes: "shadow answers",
	},
	"only audits under a policy": {
		decisions: []decision{
			{want: 1, age: 5, policy: 1, audit: true, label: yes},
			{want: none, age: 5, policy: 1, audit: true},
			{want: out, age: 5, policy: 1, verdict: "ESCALATE", label: yes},
			{want: out, age: 5, label: yes, report: &report{taken: "ACCEPT", policy: 1, audit: -1}},
			{want: 0, age: 5, label: no, report: &report{taken: "ESCALATE", policy: 1, audit: 1}},
		},
		advice: "set labels to all",
	},
	"95% labelled with no policy": {decisions: append(slices.Repeat([]decision{{want: 1, label: yes}}, 19), decision{want: none})},
	"fewer labelled with no policy": {
		decisions: append(slices.Repeat([]decision{{want: out, label: yes}}, 16),
			decision{want: out}, decision{want: out}, decision{want: 0, label: no, audit: true, age: 5}, decision{want: out, audit: true, age: 1, label: yes}),
		advice: "Of the 20 decisions made with no policy, 18 have a label",
	},
	"labels all": {
		set:       func(s *sample.Spec) { s.Labels = "all" },
		decisions: []decision{{want: 1, policy: 1, label: yes}, {want: none, policy: 1}, {want: none}},
	},
	"labels random": {
		set:       func(s *sample.Spec) { s.Labels = "random" },
		decisions: []decision{{want: 1, policy: 1, label: yes}, {want: 0, label: no}, {want: out}, {want: out, audit: true, age: 5}},
		advice:    "Only labelled decisions count", assumes: "random sample of all",
	},
	"the current label": {
		set: func(s *sample.Spec) { s.Labels = "all" },
		decisions: []decision{
			{want: 0, outcomes: []outcome{{label: yes}, {label: no}}},
			{want: 1, outcomes: []outcome{{label: yes}, {label: no, source: "rule"}}},
			{want: 1, outcomes: []outcome{{label: yes}, {label: `"false"`}}},
			{want: 1, ref: "a", outcomes: []outcome{{label: no}, {label: yes, byRef: true}}},
			{want: none, label: "7"},
		},
	},
	"the default rule": {
		set: func(s *sample.Spec) { s.Labels, s.DefaultRule = "all", innocent },
		decisions: []decision{
			{want: out, age: 29, label: yes},
			{want: 0, age: 30},
			{want: 0, age: 31, label: "7"},
			{want: 1, age: 31, label: yes},
			{want: none, age: 31, verdict: "BLOCK"},
			{want: none, age: 31, taken: "BLOCK"},
			{want: none, age: 31, verdict: "ESCALATE", report: &report{taken: "BLOCK", audit: -1}},
			{want: 0, age: 31, verdict: "BLOCK", taken: "BLOCK", report: &report{taken: "ACCEPT", audit: -1}},
			{want: 1, age: 31, verdict: "BLOCK", label: yes},
		},
		advice: "the newest 1", assumes: "after 30 days has the label false",
	},
	"a family": {
		set: func(s *sample.Spec) {
			s.Question, s.Labels, s.DefaultRule = twoWays.Family(), "all", &sample.DefaultRule{Label: twoWays.Label(1)}
		},
		decisions: []decision{
			{want: 0, question: twoWays, label: `"a"`},
			{want: 3, question: oneOf4, label: `"a"`},
			{want: 1, question: twoWays},
			{want: none, question: oneOf4, label: twoWays.Label(1).JSON()},
		},
		assumes: "has the label",
	},
	"one list of options": {
		set:       func(s *sample.Spec) { s.Question = twoWays },
		decisions: []decision{{want: 1, question: twoWays, label: twoWays.Label(1).JSON()}, {want: out, question: oneOf4, label: `"a"`}},
	},
	"levels": {
		set:       func(s *sample.Spec) { s.Question = levels },
		decisions: []decision{{want: 2, question: levels, label: "2"}, {want: 0, question: levels, label: "0"}},
	},
}

// classes returns the class of each item, by the number that scene.add gave it.
func classes(t *testing.T, s *sample.Sample) map[int]int {
	t.Helper()
	got := map[int]int{}
	each(s, func(probabilities []float64, label int) {
		n := 1000 * probabilities[0]
		if _, seen := got[int(math.Round(n))]; seen || math.Abs(n-math.Round(n)) > 1e-9 {
			t.Errorf("%v is there twice, or was not divided by its sum", probabilities)
		}
		got[int(math.Round(n))] = label
	})
	return got
}

func has(text, part string) bool { return strings.Contains(text, part) && (text == "") == (part == "") }

func TestWhichDecisionsCount(t *testing.T) {
	d, projects := chtest.DB(t), map[string]uuid.UUID{}
	var rows scene
	for name, c := range cases {
		projects[name] = uuid.New()
		rows.ask(projects[name], yesOrNo, twoWays, oneOf4, levels)
		for n, decision := range c.decisions {
			rows.add(projects[name], n, decision)
		}
	}
	rows.store(t, d)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			spec, want := newSpec(projects[name]), map[int]int{}
			if c.set != nil {
				c.set(&spec)
			}
			for n, decision := range c.decisions {
				if decision.want != out {
					want[n] = decision.want
				}
			}
			s := load(t, d, spec)
			if got := classes(t, s); !maps.Equal(got, want) || *s.Window.N != len(want) {
				t.Errorf("got %v and n = %d, want %v", got, *s.Window.N, want)
			}
			if advice, err := s.Advice(t.Context()); err != nil || !has(advice, c.advice) {
				t.Errorf("got the advice %q and %v, want %q", advice, err, c.advice)
			}
			if !has(strings.Join(s.Assumptions, ""), cmp.Or(c.assumes, "The sample is the live decisions since")) || c.assumes == "" && len(s.Assumptions) > 1 {
				t.Errorf("got the assumptions %q, want %q", s.Assumptions, c.assumes)
			}
		})
	}
}

func TestApplyDefaultRule(t *testing.T) {
	d, spec, c := chtest.DB(t), newSpec(uuid.New()), cases["the default rule"]
	c.set(&spec)
	var rows scene
	rows.ask(spec.Project, yesOrNo)
	for n, decision := range append(c.decisions, decision{age: 29}, decision{age: 40, model: "other"}) {
		rows.add(spec.Project, n, decision)
	}
	rows.store(t, d)
	before := load(t, d, spec)
	if want := []sample.LabelSource{{Source: "rule", Share: 0.6}, {Source: "downstream", KeyID: labelKey, Share: 0.4}}; !slices.Equal(before.LabelSources, want) {
		t.Errorf("got the sources %v, want %v", before.LabelSources, want)
	}
	if w := before.Window; !w.To.Equal(now.UTC().AddDate(0, 0, -30)) || !w.From.Equal(now.UTC().AddDate(0, 0, -120)) {
		t.Errorf("got the window %v", w)
	}

	for range 2 {
		must(t, store.New(d).AddDefaultLabels(t.Context(), store.Group{Project: spec.Project, Question: yesOrNo}, innocent.Label, innocent.AfterDays, now))
	}
	var shown string
	must(t, d.QueryRow(t.Context(), `SELECT toString((arraySort(groupArray(round(1000 * probabilities[1]))), (SELECT count() FROM outcome_rows WHERE source = 'rule')))
		FROM labeled_decisions WHERE label_source = 'rule' AND label = 'false'`).Scan(&shown))
	if want := "([1,2,7,10],4)"; shown != want {
		t.Errorf("the labelled decisions and the stored rows are %s, want %s", shown, want)
	}
	if after := load(t, d, spec); !reflect.DeepEqual(before, after) {
		t.Errorf("storing the labels changed the sample from %+v to %+v", before, after)
	}
	spec.DefaultRule = nil
	if got := classes(t, load(t, d, spec))[1]; got != none {
		t.Errorf("a label outlived its rule: %d", got)
	}
}

func TestSplittingAndThinning(t *testing.T) {
	d, spec := chtest.DB(t), newSpec(uuid.New())
	spec.Question = twoWays
	var rows scene
	rows.ask(spec.Project, twoWays)
	for n := range 1000 {
		rows.add(spec.Project, n, decision{question: twoWays, label: `"a"`, age: float64(n) / 100})
	}
	rows.store(t, d)

	whole := load(t, d, spec)
	for set, want := range map[*labeled.Set]float64{&whole.Fit: 200, &whole.Tune: 700, &whole.Eval: 100} {
		if math.Abs(float64(set.Len())-want) > 6*math.Sqrt(want*(1-want/1000)) {
			t.Errorf("a split has %d items, want about %v", set.Len(), want)
		}
	}
	if !reflect.DeepEqual(whole, load(t, d, spec)) {
		t.Error("the same seed gave another sample")
	}
	spec.Seed = math.MaxUint64
	if other := load(t, d, spec); reflect.DeepEqual(whole.Fit, other.Fit) || !maps.Equal(classes(t, whole), classes(t, other)) {
		t.Error("another seed must split the same items another way")
	}

	for _, limits := range [][2]uint64{{300, 10_000}, {10_000, 600}} {
		sample.SetLimits(t, limits[0], limits[1])
		thin, mean := load(t, d, spec), 0.0
		each(thin, func(probabilities []float64, _ int) { mean += probabilities[0] / float64(thin.Labeled()) })
		if thin.Design.Rate != 0.25 || math.Abs(float64(thin.Labeled())-250) > 80 || math.Abs(mean-0.5) > 0.1 {
			t.Errorf("limits %v: got %d items with the mean %v at the rate %v, want a quarter of all ages", limits, thin.Labeled(), mean, thin.Design.Rate)
		}
	}
}
