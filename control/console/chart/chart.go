// Package chart draws the console's charts as SVG. A chart has classes and no
// styles, so the page's style sheet sets its colours. Each look differs from the
// others in its dashes, marks or hatching too.
package chart

import (
	"html/template"
	"strings"

	"github.com/go-analyze/charts/chartdraw"
)

const width, height = 480, 280

// A Chart has labelled axes and a legend.
type Chart struct {
	Title, Note string
	X, Y        Axis
	Layers      []Layer // the first is at the back
}

// Add appends a layer, unless it has no points.
func (c *Chart) Add(shape Shape, look Look, name string, points ...Point) {
	if len(points) > 0 {
		c.Layers = append(c.Layers, Layer{shape, look, name, points})
	}
}

// SVG draws the chart. The library escapes its texts.
func (c *Chart) SVG() (template.HTML, error) {
	var right, top float64
	var series []chartdraw.Series
	for _, l := range c.Layers {
		for _, p := range l.Points {
			if l.Shape != Level {
				right = max(right, p.X)
			}
			top = max(top, p.Y, p.High)
		}
		series = append(series, l)
	}
	yTicks := c.Y.ticks(top)
	class := func(name string) chartdraw.Style { return chartdraw.Style{ClassName: name} }
	axis := chartdraw.Style{ClassName: "axis", FontStyle: chartdraw.FontStyle{FontSize: 10}}
	hidden := chartdraw.Hidden()

	var grid Layer
	for _, t := range yTicks[1:] {
		grid = Layer{Shape: Level, Look: "grid", Points: append(grid.Points, Point{Y: t.Value})}
	}
	var out strings.Builder
	err := chartdraw.Chart{
		Width: width, Height: height,
		Background: chartdraw.Style{ClassName: "blank", Padding: chartdraw.Box{Top: 30, Left: 6, Right: 16, Bottom: 6}},
		Canvas:     class("blank"),
		XAxis: chartdraw.XAxis{
			Name: c.X.Name, NameStyle: axis, Style: axis, Ticks: c.X.ticks(right), GridMajorStyle: hidden, GridMinorStyle: hidden,
		},
		// The library puts its first axis on the right, and the second on the left.
		YAxis: chartdraw.YAxis{Style: hidden, Ticks: yTicks},
		YAxisSecondary: chartdraw.YAxis{
			Style: axis, Ticks: yTicks, Zero: chartdraw.GridLine{Style: hidden}, GridMajorStyle: hidden, GridMinorStyle: hidden,
		},
		Series: append([]chartdraw.Series{grid}, series...),
		Elements: []chartdraw.Renderable{func(r chartdraw.Renderer, _ chartdraw.Box, defaults chartdraw.Style) {
			chartdraw.Draw.Text(r, c.Y.Name, 6, 16, axis.InheritFrom(defaults))
		}},
	}.Render(chartdraw.SVG, &out)
	return template.HTML(out.String()), err
}
