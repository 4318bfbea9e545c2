package calibrate

import (
	"cmp"
	"math"
	"slices"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const bins = 10

// Metrics says how good N answers are. Lower is better, and with no answers
// each measure is 0.
type Metrics struct {
	N       int     `json:"n"`
	LogLoss float64 `json:"log_loss"`
	Brier   float64 `json:"brier"` // of P(yes), or summed over the options or levels

	// The expected calibration error of P(yes), or of the top probability.
	// Equal answers share a bin, so fewer than Bins may be used.
	ECEEqualWidth float64 `json:"ece_equal_width"`
	ECEEqualMass  float64 `json:"ece_equal_mass"`
	Bins          int     `json:"bins"`
}

// A Bin compares the answers from Lo to below Hi with how often they came true.
// The last bin also holds 1. An empty one has only its edges.
type Bin struct {
	Lo            float64   `json:"lo"`
	Hi            float64   `json:"hi"`
	Count         int       `json:"count"`
	MeanPredicted *float64  `json:"mean_predicted,omitempty"`
	Observed      *float64  `json:"observed,omitempty"`
	CI95          []float64 `json:"ci95,omitempty"` // the ends of Observed's interval
}

// A forecast is P(yes), or the top probability, and whether that came true.
type forecast struct {
	p   float64
	hit bool
}

func measure(s *labeled.Set, c gate.Calibration) (Metrics, []Bin) {
	m := Metrics{N: s.Len(), Bins: bins}
	n := float64(m.N)
	forecasts := make([]forecast, m.N)
	var mapped []float64
	for i := range forecasts {
		p, label := s.At(i)
		mapped, _ = c.Append(mapped[:0], s.Type, p)
		if s.Type == wire.Noul {
			forecasts[i] = forecast{mapped[0], label == 1}
			m.Brier += squaredError(mapped[0], label == 1) / n
		} else {
			top := slices.Max(mapped)
			forecasts[i] = forecast{top, slices.Index(mapped, top) == label}
			for class, v := range mapped {
				m.Brier += squaredError(v, class == label) / n
			}
			if label == labeled.Unlisted {
				m.Brier += squaredError(0, true) / n
			}
		}
		m.LogLoss += logLoss(s.Type, mapped, label) / n
	}
	slices.SortFunc(forecasts, func(a, b forecast) int { return cmp.Compare(a.p, b.p) })

	var byWidth, byMass [bins]tally
	var firstEqual int
	for i, f := range forecasts {
		if f.p != forecasts[firstEqual].p {
			firstEqual = i
		}
		byWidth[min(int(f.p*bins), bins-1)].add(f)
		byMass[firstEqual*bins/m.N].add(f)
	}
	m.ECEEqualWidth, m.ECEEqualMass = ece(byWidth[:], m.N), ece(byMass[:], m.N)
	return m, reliability(byWidth[:])
}

func logLoss(t wire.Type, p []float64, label int) float64 {
	switch {
	case label == labeled.Unlisted: // the answer gave it no chance
		return -math.Log(clamp(0))
	case t != wire.Noul:
		return -math.Log(clamp(p[label]))
	case label == 1:
		return -math.Log(clamp(p[0]))
	}
	return -math.Log(clamp(1 - p[0]))
}

func squaredError(p float64, hit bool) float64 {
	if hit {
		p = 1 - p
	}
	return p * p
}

// A tally sums the forecasts in a bin.
type tally struct {
	n, hits   int
	predicted float64
}

func (t *tally) add(f forecast) {
	t.n++
	t.predicted += f.p
	if f.hit {
		t.hits++
	}
}

func ece(tallies []tally, n int) float64 {
	var gap float64
	for _, t := range tallies {
		gap += math.Abs(t.predicted - float64(t.hits))
	}
	return gap / float64(max(n, 1))
}

func reliability(byWidth []tally) []Bin {
	rows := make([]Bin, len(byWidth))
	for i, t := range byWidth {
		rows[i] = Bin{Lo: float64(i) / bins, Hi: float64(i+1) / bins, Count: t.n}
		if t.n > 0 {
			lo, hi := stats.ClopperPearson(t.hits, t.n, 0.95)
			rows[i].MeanPredicted = new(t.predicted / float64(t.n))
			rows[i].Observed = new(float64(t.hits) / float64(t.n))
			rows[i].CI95 = []float64{lo, hi}
		}
	}
	return rows
}
