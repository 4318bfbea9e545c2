package policy

import (
	"fmt"
	"slices"
	"testing"

	"trimset.dev/trimset/gate"
)

func TestDiffPairsTheRulesThatTheSameDecisionsGet(t *testing.T) {
	at := func(threshold float64) []gate.Rule { return []gate.Rule{{ID: "accept", Threshold: threshold}} }
	by := func(tag, value string, own, rest []gate.Rule) *gate.Policy {
		return &gate.Policy{Segments: &gate.Segments{Tag: tag, Values: []gate.Segment{{Value: value, Rules: own}}, Rest: rest}}
	}
	threshold := func(r *gate.Rule) any {
		if r == nil {
			return "-"
		}
		return r.Threshold
	}
	after := by("tenant", "a", at(0.1), at(0.2))
	for _, tt := range []struct {
		before *gate.Policy
		want   []string
	}{
		{&gate.Policy{Rules: at(0.3)}, []string{"{tenant a 1} 0.3 0.1", "{tenant  2} 0.3 0.2"}},
		{by("tenant", "b", nil, at(0.4)), []string{"{tenant a 1} 0.4 0.1", "{tenant  2} 0.4 0.2", "{tenant b 0} - 0.2"}},
		{by("plan", "a", at(0.5), nil), []string{"{tenant a 1} - 0.1", "{tenant  2} - 0.2", "{plan a 0} 0.5 -"}},
	} {
		var got []string
		for _, d := range diffRules(tt.before, after) {
			got = append(got, fmt.Sprintf("%v %v %v", *d.Segment, threshold(d.Before), threshold(d.After)))
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("got %q, want %q", got, tt.want)
		}
	}
}
