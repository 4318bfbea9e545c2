package chart_test

import (
	"encoding/xml"
	"slices"
	"testing"
	"time"

	"trimset.dev/trimset/control/console/chart"
)

func TestAxesAreLabelledWithRoundNumbersAndPlainText(t *testing.T) {
	const markup = `</text><script>&`
	from := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for top, ticks := range map[float64][]string{
		0:     {"0", "0.2", "0.4", "0.6", "0.8", "1"},
		0.31:  {"0", "0.1", "0.2", "0.3", "0.4"},
		4.1e6: {"0", "1M", "2M", "3M", "4M", "5M"},
	} {
		c := chart.Chart{X: chart.Axis{Name: "Day", From: from, To: from.AddDate(0, 0, 3)}, Y: chart.Axis{Name: markup, Format: chart.Number}}
		c.Add(chart.Dots, chart.First, "one point", chart.Point{X: chart.At(from), Y: top})
		svg, err := c.SVG()
		var drawn struct {
			Texts []string `xml:"text"`
		}
		if err != nil || xml.Unmarshal([]byte(svg), &drawn) != nil {
			t.Fatalf("%v: %s", err, svg)
		}
		want := slices.Concat([]string{"2 Mar", "3 Mar", "4 Mar", "Day"}, ticks, []string{markup})
		if got := slices.DeleteFunc(drawn.Texts, func(s string) bool { return s == "" }); !slices.Equal(got, want) {
			t.Errorf("up to %v the texts are %q, want %q", top, got, want)
		}
	}
}
