package console

import (
	"fmt"
	"math"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/control/console/chart"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/gate"
)

// A lens reads one rule's trade-off from some metrics.
type lens struct {
	rule, title, x, y string
	misses            bool // the error is the share of bad cases that are accepted
}

// curveCharts draws a chart for each rule, since each is certified by itself.
// It marks some policies, and takes the target from the first.
func curveCharts(rows []compile.Row, marked []*policy.View) (charts []*chart.Chart) {
	var target gate.Target
	if len(marked) > 0 {
		target = *marked[0].Policy.Target
	}
	lenses := []lens{
		{rule: "select", title: "Automation against error", x: "Share of cases automated", y: "Share of those that are wrong"},
		{rule: "accept", title: "Accepting against error", x: "Share of cases accepted", y: "Share of those that are bad"},
		{rule: "block", title: "Blocking against error", x: "Share of cases blocked", y: "Share of those that are wrongly blocked"},
	}
	if target.Metric == "miss_rate" {
		lenses[1].y, lenses[1].misses = "Share of bad cases that are accepted", true
	}
	for _, l := range lenses {
		curve := l.curve(rows)
		unused := len(marked) > 0 && marked[0].Policy.Metrics.Tune.Rules[l.rule].Fired == 0
		if len(curve) == 0 || unused && l.rule == "block" && target.Metric != "error_budget" {
			continue
		}
		c := &chart.Chart{
			Title: l.title,
			Note:  fmt.Sprintf("Each threshold, tried on %s labelled cases. A policy stays short of its target to allow for chance.", count(rows[0].Metrics.N)),
			X:     chart.Axis{Name: l.x, Format: compile.Percent},
			Y:     chart.Axis{Name: l.y, Format: compile.Percent, Max: target.Alpha * 1.2},
		}
		if target.By != nil {
			c.Note += " The curve has one threshold for all segments, and the policy one for each."
		}
		if target.Joint {
			c.Note += " The curve is the first model's alone, and the policy has both stages."
		} else if target.Against != "" {
			c.Note += " Here a label is the second model's answer."
		}
		// The interval of the strictest thresholds is wide, and would flatten the rest.
		for _, p := range curve {
			c.Y.Max = min(max(c.Y.Max, p.Y*1.2, curve[len(curve)-1].High), 1)
		}
		c.Add(chart.Band, chart.First, "95% interval", curve...)
		c.Add(chart.Line, chart.First, "Error", curve...)
		if target.Alpha > 0 {
			c.Add(chart.Level, chart.Second, "Target of "+compile.Percent(target.Alpha), chart.Point{Y: target.Alpha})
		}
		for i, view := range marked {
			if p, ok := l.point(view.Policy.Metrics.Tune); ok {
				c.Add(chart.Marks, []chart.Look{chart.First, chart.Second}[i], fmt.Sprintf("Version %d (%s)", view.Policy.Version, view.State), chart.Point{X: p.X, Y: p.Y})
			}
		}
		charts = append(charts, c)
	}
	return charts
}

func (l lens) curve(rows []compile.Row) (points []chart.Point) {
	var bad int // which only a row with a miss tells
	for _, row := range rows {
		if p, ok := l.point(row.Metrics); ok {
			points = append(points, p)
			if l.misses && p.Y > 0 {
				bad = int(math.Round(float64(row.Metrics.Rules[l.rule].Wrong) / p.Y))
			}
		}
	}
	if l.misses {
		for i := range points {
			p := &points[i]
			p.Low, p.High = stats.ClopperPearson(int(math.Round(p.Y*float64(bad))), bad, 0.95)
		}
	}
	return points
}

func (l lens) point(m gate.Metrics) (p chart.Point, ok bool) {
	r := m.Rules[l.rule]
	if r.Rate == nil {
		return p, false
	}
	p = chart.Point{X: float64(r.Fired) / float64(m.N), Y: *r.Rate, Low: r.CI95[0], High: r.CI95[1]}
	if l.misses {
		p.Y = *m.MissRate
	}
	return p, true
}
