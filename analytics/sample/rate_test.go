package sample_test

import (
	"errors"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/store"
)

func daysAgo(n int) time.Time { return now.AddDate(0, 0, -n) }

// The earlier decisions say no and the later ones yes, so the labels show what each weighs.
func TestASampleHasOneRate(t *testing.T) {
	labeledWeek := slices.Repeat([]decision{{age: 40, label: no}}, 1000)
	audits := func(n int, age float64, policy uint32, label string) []decision {
		return slices.Repeat([]decision{{age: age, audit: true, policy: policy, label: label}}, n)
	}
	policies := sample.Audits{
		Fractions: []sample.Fraction{{Share: 0.02}}, Changes: []time.Time{daysAgo(30), daysAgo(20)},
		Policies: map[sample.PolicyVersion]float64{{Model: "m", Version: 1}: 0.1, {Model: "m", Version: 2}: 0.5},
	}
	raised := sample.Audits{Fractions: []sample.Fraction{{Share: 0.1}, {Since: daysAgo(20), Share: 0.5}}}
	tests := map[string]struct {
		audits     sample.Audits
		decisions  []decision
		rate       float64
		early, new int
	}{
		"a labelled week before audits":      {policies, slices.Concat(labeledWeek, audits(300, 25, 1, yes)), 0.1, 100, 300},
		"audits that are not yet due":        {policies, slices.Concat(labeledWeek, audits(300, 2, 2, yes)), 1, 1000, 0},
		"many at a low rate, then a few":     {policies, slices.Concat(audits(400, 25, 1, no), audits(300, 10, 2, yes)), 0.1, 400, 60},
		"a few at a low rate, then many":     {policies, slices.Concat(audits(100, 25, 1, no), audits(300, 10, 2, yes)), 0.5, 0, 300},
		"the question's fraction was raised": {raised, slices.Concat(audits(400, 25, 0, no), audits(300, 10, 0, yes), slices.Repeat([]decision{{age: 25}, {age: 10}}, 100)), 0.1, 400, 60},
		"labels only since a policy stopped": {
			policies, slices.Concat(slices.Repeat([]decision{{age: 40}}, 500), slices.Repeat([]decision{{age: 10, label: yes}}, 200)), 1, 0, 200,
		},
	}
	d, projects := chtest.DB(t), map[string]uuid.UUID{}
	var rows scene
	for name, c := range tests {
		projects[name] = uuid.New()
		rows.ask(projects[name], yesOrNo)
		for _, decision := range c.decisions {
			rows.add(projects[name], 1, decision)
		}
	}
	rows.store(t, d)
	for name, c := range tests {
		spec := newSpec(projects[name])
		spec.Audits = c.audits
		s, got := load(t, d, spec), map[int]int{}
		each(s, func(_ []float64, label int) { got[label]++ })
		near := func(got, want int) bool { return math.Abs(float64(got-want)) <= 6*math.Sqrt(float64(min(want, 100))) }
		if s.Design.Rate != c.rate || !near(got[0], c.early) || !near(got[1], c.new) || got[none] > 0 {
			t.Errorf("%s: got %v at the rate %v, want about %d and %d at %v", name, got, s.Design.Rate, c.early, c.new, c.rate)
		}
	}
}

func TestLabelsThatAreNotRandomAreRefused(t *testing.T) {
	d := chtest.DB(t)
	for labeledOf50, refused := range map[int]bool{25: false, 45: true} {
		spec := newSpec(uuid.New())
		spec.Labels = sample.RandomLabels
		var rows scene
		rows.ask(spec.Project, yesOrNo)
		for i := range 50 {
			for verdict, labeled := range map[string]int{"ACCEPT": 20, "ESCALATE": labeledOf50} {
				one := decision{policy: 1, verdict: verdict}
				if i < labeled {
					one.label = no
				}
				rows.add(spec.Project, i, one)
			}
		}
		rows.store(t, d)
		if _, err := sample.Load(t.Context(), store.New(d), spec); errors.As(err, new(*sample.BiasError)) != refused || !refused && err != nil {
			t.Errorf("with 20 of 50 automated and %d of 50 escalated decisions labelled: %v", labeledOf50, err)
		}
	}
}

func TestAFileJoinedToItselfCountsOnce(t *testing.T) {
	d, spec := chtest.DB(t), newSpec(uuid.New())
	var rows scene
	rows.ask(spec.Project, yesOrNo)
	want := map[int]int{}
	for n := range 3 * 40 {
		rows.add(spec.Project, n%40, decision{imported: true, label: no})
		want[n%40] = 0
	}
	rows.store(t, d)
	if got := classes(t, load(t, d, spec)); !maps.Equal(got, want) {
		t.Errorf("got %v, want each of 40 rows once", got)
	}
}
