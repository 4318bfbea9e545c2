package chart

import (
	"slices"

	"github.com/go-analyze/charts/chartdraw"
)

// A Shape is how a layer draws its points.
type Shape string

// The shapes.
const (
	Line    Shape = "line"
	Dots    Shape = "dots"    // a line with a mark at each point, and a whisker from Low to High
	Marks   Shape = "marks"   // a large mark alone
	Band    Shape = "band"    // from Low to High
	Bars    Shape = "bars"    // from Low to Y
	Level   Shape = "level"   // across the chart at Y
	Upright Shape = "upright" // across the chart at X
)

// A Look is a class of the style sheet.
type Look string

// The looks.
const (
	First  Look = "first"  // solid, with round marks
	Second Look = "second" // dashed or hatched, with square marks
	Third  Look = "third"  // solid grey
	Guide  Look = "guide"  // dotted or hollow
)

// A Point is a value, with what its shape needs besides.
type Point struct {
	X, Y      float64
	Low, High float64
	Width     float64 // of a bar, around X
}

// A Layer is a series of points. One with a name is in the legend.
type Layer struct {
	Shape  Shape
	Look   Look
	Name   string
	Points []Point
}

// GetName implements chartdraw.Series.
func (l Layer) GetName() string { return l.Name }

// GetYAxis implements chartdraw.Series.
func (Layer) GetYAxis() chartdraw.YAxisType { return chartdraw.YAxisSecondary }

// GetStyle implements chartdraw.Series.
func (Layer) GetStyle() chartdraw.Style { return chartdraw.Style{} }

// Validate implements chartdraw.Series.
func (Layer) Validate() error { return nil }

// Render implements chartdraw.Series.
func (l Layer) Render(r chartdraw.Renderer, box chartdraw.Box, xs, ys chartdraw.Range, _ chartdraw.Style) {
	p := pen{r, l.Look}
	x := func(v float64) int { return box.Left + xs.Translate(v) }
	y := func(v float64) int { return max(box.Bottom-ys.Translate(v), box.Top) }
	var line, lows, highs []int
	for _, at := range l.Points {
		line = append(line, x(at.X), y(at.Y))
		lows, highs = append(lows, x(at.X), y(at.Low)), slices.Insert(highs, 0, x(at.X), y(at.High))
	}
	switch l.Shape {
	case Line, Dots:
		p.path(Line, line...)
	case Band:
		p.path(Band, append(lows, highs...)...)
	}
	for _, at := range l.Points {
		switch l.Shape {
		case Dots:
			if at.High > at.Low {
				p.path("whisker", x(at.X), y(at.Low), x(at.X), y(at.High))
			}
			p.mark(x(at.X), y(at.Y), 3)
		case Marks:
			p.mark(x(at.X), y(at.Y), 6)
		case Bars:
			if at.Y > at.Low {
				p.box(Bars, x(at.X-0.4*at.Width), y(at.Y), x(at.X+0.4*at.Width), y(at.Low))
			}
		case Level:
			p.path(Level, box.Left, y(at.Y), box.Right, y(at.Y))
		case Upright:
			p.path(Upright, x(at.X), box.Top, x(at.X), box.Bottom)
		}
	}
}

// A pen draws in one look, in pixels.
type pen struct {
	chartdraw.Renderer
	look Look
}

// path takes x and y in turn.
func (p pen) path(shape Shape, xy ...int) {
	p.MoveTo(xy[0], xy[1])
	for i := 2; i < len(xy); i += 2 {
		p.LineTo(xy[i], xy[i+1])
	}
	p.finish(shape)
}

func (p pen) box(shape Shape, left, top, right, bottom int) {
	p.path(shape, left, bottom, left, top, right, top, right, bottom, left, bottom)
}

func (p pen) mark(x, y, radius int) {
	if p.look == Second {
		p.box(Marks, x-radius, y-radius, x+radius, y+radius)
		return
	}
	p.Circle(float64(radius)+0.5, x, y)
	p.finish(Marks)
}

func (p pen) finish(shape Shape) {
	p.ResetStyle()
	p.SetClassName(string(shape) + " " + string(p.look))
	p.Stroke()
}
