package stats_test

import (
	"testing"

	"trimset.dev/trimset/analytics/stats"
)

func TestDesignEffect(t *testing.T) {
	for name, tt := range map[string]struct {
		cases [][2]int
		want  float64
	}{
		"no cases":                 {nil, 1},
		"each alone":               {[][2]int{{1, 0}, {1, 1}, {1, 1}}, 1},
		"sessions of ten":          {[][2]int{{10, 0}, {10, 1}}, 10},
		"only the wrong come back": {[][2]int{{1, 0}, {1, 0}, {1, 1}, {3, 3}}, 2.5},
	} {
		var c stats.Cases
		for _, one := range tt.cases {
			c.Add(one[0], one[1])
		}
		if got := c.DesignEffect(); got != tt.want {
			t.Errorf("%s: got %v, want %v", name, got, tt.want)
		}
	}
}
