package console

import (
	"fmt"
	"time"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/console/chart"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	histogramBins = 20
	// leastInBin answers give a point whose interval says something.
	leastInBin = 5
)

// Each chart is nil when there is nothing to draw.

func reliabilityChart(f *policy.Fit) *chart.Chart {
	if f == nil || f.Metrics.Raw.N < leastInBin {
		return nil
	}
	stated, came := gate.ScalarTop, "Share that were right"
	if f.Type == wire.Noul {
		stated, came = gate.ScalarP, "Share that were yes"
	}
	m := f.Metrics
	c := &chart.Chart{
		Title: "Reliability",
		Note: fmt.Sprintf("%s On %s held-out labels the gap is %s before and %s after. Whiskers are 95%% intervals.",
			phrase.Calibration(f.Calibration), count(m.Raw.N), phrase.Percent(m.Raw.ECEEqualMass), phrase.Percent(m.Calibrated.ECEEqualMass)),
		X: chart.Axis{Name: "Stated " + phrase.Scalar(stated), Format: chart.Number, Max: 1},
		Y: chart.Axis{Name: came, Format: compile.Percent, Max: 1},
	}
	if m.Calibrated.ECEEqualMass > m.Raw.ECEEqualMass {
		c.Note += " So on these labels the correction did not help."
	}
	points := func(bins []calibrate.Bin) (points []chart.Point) {
		for _, b := range bins {
			if b.Count >= leastInBin {
				points = append(points, chart.Point{X: *b.MeanPredicted, Y: *b.Observed, Low: b.CI95[0], High: b.CI95[1]})
			}
		}
		return points
	}
	c.Add(chart.Line, chart.Guide, "Perfect", chart.Point{}, chart.Point{X: 1, Y: 1})
	c.Add(chart.Dots, chart.Second, "Before calibration", points(f.Reliability.Raw)...)
	c.Add(chart.Dots, chart.First, "After", points(f.Reliability.Calibrated)...)
	return c
}

func histogramChart(t *drift.Trend, active *policy.View) *chart.Chart {
	if len(t.Scalars) == 0 {
		return nil
	}
	bars := make([]chart.Point, histogramBins)
	for i := range bars {
		bars[i] = chart.Point{X: (float64(i) + 0.5) / histogramBins, Width: 1.0 / histogramBins}
	}
	for _, s := range t.Scalars {
		bars[min(int(s*histogramBins), histogramBins-1)].Y += 1 / float64(len(t.Scalars))
	}
	c := &chart.Chart{
		Title: "Probabilities",
		Note:  fmt.Sprintf("Recent answers, drawn at random: %s.", count(len(t.Scalars))),
		X:     chart.Axis{Name: phrase.Scalar(t.Scalar), Format: chart.Number, Max: 1},
		Y:     chart.Axis{Name: "Share of answers", Format: compile.Percent},
	}
	if t.Learned {
		c.Note = "There is no recent answer. These are from the active policy's sample, as it was then."
	}
	c.Add(chart.Bars, chart.First, "Answers", bars...)
	if active == nil {
		return c
	}
	p := active.Policy
	if phrase.Calibrated(p) {
		c.X.Name = "Calibrated " + c.X.Name
	}
	if p.Segments != nil || p.Target != nil && p.Target.By != nil {
		c.Note += " Each segment has thresholds of its own, which the policy lists."
		return c
	}
	for i, rule := range p.Rules {
		name := fmt.Sprintf("%s when %s", rule.Action, phrase.Condition(&rule))
		switch {
		case rule.Threshold == gate.Never:
		case rule.Scalar == t.Scalar:
			c.Add(chart.Upright, []chart.Look{chart.Second, chart.Guide}[i%2], name, chart.Point{X: rule.Threshold})
		default:
			c.Note += " One rule reads another number: " + name + "."
		}
	}
	return c
}

func driftChart(t *drift.Trend, limits question.Drift, now time.Time) *chart.Chart {
	if len(t.Days) == 0 {
		return nil
	}
	c := &chart.Chart{
		Title: "Drift",
		Note:  "How far each day's answers are from " + t.Against + ". It needs no labels. A day with few answers is left out.",
		X:     timeAxis("day", now.Truncate(day).Add(-(drift.TrendDays-1)*day), day, drift.TrendDays),
		Y:     chart.Axis{Name: "Population stability index (PSI)", Format: chart.Number},
	}
	var days []chart.Point
	for _, d := range t.Days {
		days = append(days, chart.Point{X: chart.At(d.Start), Y: d.PSI})
	}
	c.Add(chart.Dots, chart.First, "Shift", days...)
	c.Add(chart.Level, chart.Second, "Limit of "+figure(limits.PSI), chart.Point{Y: limits.PSI})
	return c
}
