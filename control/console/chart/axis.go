package chart

import (
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts/chartdraw"
)

// An Axis of numbers starts at 0, and one of times at From.
type Axis struct {
	Name   string
	Format func(float64) string
	Max    float64 // if 0, a round number that holds the points

	From, To time.Time
}

// Number formats a tick with a prefix such as k or M where it is large.
func Number(v float64) string {
	if v < 1000 {
		return strconv.FormatFloat(v, 'g', 4, 64)
	}
	scaled, prefix := humanize.ComputeSI(v)
	return humanize.FtoaWithDigits(scaled, 2) + prefix
}

// At returns the place of a time on an axis.
func At(t time.Time) float64 { return float64(t.Unix()) }

// ticks also sets the axis's range, which runs from the first to the last.
func (a Axis) ticks(largest float64) (ticks []chartdraw.Tick) {
	if !a.From.IsZero() {
		return a.timeTicks()
	}
	if a.Max > 0 {
		largest = a.Max
	} else if largest == 0 {
		largest = 1
	}
	step := roundUp(largest / 5)
	for i := 0.0; len(ticks) == 0 || (i-1)*step < largest*(1-1e-9); i++ {
		ticks = append(ticks, chartdraw.Tick{Value: i * step, Label: a.Format(i * step)})
	}
	return ticks
}

// roundUp returns the least of 1, 2 and 5 times a power of ten that is not below v.
func roundUp(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= v*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}

func (a Axis) timeTicks() []chartdraw.Tick {
	const day = 24 * time.Hour
	span := a.To.Sub(a.From)
	step, layout := 4*time.Hour, "15:04"
	if span > 2*day {
		step, layout = (span/day+5)/6*day, "2 Jan"
	}
	ticks := []chartdraw.Tick{{Value: At(a.From)}}
	unit := min(step, day)
	for t := a.From.Truncate(unit).Add(unit); t.Before(a.To); t = t.Add(step) {
		ticks = append(ticks, chartdraw.Tick{Value: At(t), Label: t.UTC().Format(layout)})
	}
	return append(ticks, chartdraw.Tick{Value: At(a.To)})
}
