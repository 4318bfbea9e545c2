package gate

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// A Method is a kind of calibration map.
type Method string

// The methods. Platt and Isotonic are for yes-or-no questions only.
const (
	Identity    Method = "identity"
	Temperature Method = "temperature"
	Platt       Method = "platt"
	Isotonic    Method = "isotonic"
)

const (
	epsilon        = 1e-6 // keeps a logarithm finite
	minTemperature = 1e-6 // keeps a logarithm divided by it finite
	maxPoints      = 1000
)

// A Calibration maps a model's probabilities to ones that match how often it
// is right. Only the fields of its Method are set.
type Calibration struct {
	Method Method `json:"method"`

	Temperature float64 `json:"temperature,omitempty"`

	// Platt: 1 / (1 + exp(A·logit(p) + B)).
	A float64 `json:"a,omitempty"`
	B float64 `json:"b,omitempty"`

	// Isotonic: straight lines between the points, flat outside them.
	X []float64 `json:"x,omitempty"`
	Y []float64 `json:"y,omitempty"`
}

// MarshalJSON writes the members of c's method, also those that are zero.
func (c Calibration) MarshalJSON() ([]byte, error) {
	if c.Method == Platt {
		return json.Marshal(struct {
			Method Method  `json:"method"`
			A      float64 `json:"a"`
			B      float64 `json:"b"`
		}{c.Method, c.A, c.B})
	}
	type plain Calibration
	return json.Marshal(plain(c))
}

// Append appends to dst the calibrated form of an answer to a question of type
// t, and allocates only if dst lacks room. It reports false, and appends
// nothing, when the probabilities are invalid. c must be valid for t.
func (c *Calibration) Append(dst []float64, t wire.Type, probabilities []float64) ([]float64, bool) {
	sum, ok := wire.SumProbabilities(t, probabilities)
	if !ok {
		return dst, false
	}
	return c.apply(dst, t, probabilities, sum), true
}

func (c *Calibration) apply(dst []float64, t wire.Type, raw []float64, sum float64) []float64 {
	if t == wire.Noul {
		return append(dst, c.yes(raw[0]))
	}
	dst = append(dst, raw...)
	p := dst[len(dst)-len(raw):]
	divide(p, sum)
	if c.Method == Temperature {
		soften(p, c.Temperature)
	}
	return dst
}

// yes calibrates P(yes).
func (c *Calibration) yes(p float64) float64 {
	switch c.Method {
	case Temperature:
		return 1 / (1 + math.Exp(-logit(p)/c.Temperature))
	case Platt:
		// The conversion rounds the product. Without it, some processors
		// would fuse it with the addition and get another last digit.
		return 1 / (1 + math.Exp(float64(c.A*logit(p))+c.B))
	case Isotonic:
		return interpolate(c.X, c.Y, p)
	default:
		return p
	}
}

// soften replaces p by softmax(ln p / temperature).
func soften(p []float64, temperature float64) {
	_, largest := top(p)
	largest = clamp(largest)
	shift := math.Log(largest) / temperature

	// A long answer is mostly runs of one value, such as 0, so each run's
	// weight is computed once.
	var previous, weight, sum float64
	for i, v := range p {
		v = clamp(v)
		switch v {
		case previous:
		case largest:
			previous, weight = v, 1
		default:
			previous, weight = v, math.Exp(math.Log(v)/temperature-shift)
		}
		p[i] = weight
		sum += weight
	}
	divide(p, sum)
}

func interpolate(x, y []float64, p float64) float64 {
	i, exact := slices.BinarySearch(x, p)
	switch {
	case exact || i == 0:
		return y[i]
	case i == len(x):
		return y[i-1]
	}
	return y[i-1] + (y[i]-y[i-1])*(p-x[i-1])/(x[i]-x[i-1])
}

func divide(p []float64, sum float64) {
	if sum == 1 {
		return
	}
	for i := range p {
		p[i] /= sum
	}
}

func logit(p float64) float64 {
	p = clamp(p)
	return math.Log(p / (1 - p))
}

// clamp avoids the built-in min and max, whose care for NaN is slow.
func clamp(p float64) float64 {
	switch {
	case p < epsilon:
		return epsilon
	case p > 1-epsilon:
		return 1 - epsilon
	}
	return p
}

func (c *Calibration) check(t wire.Type) error {
	if (c.Method == Platt || c.Method == Isotonic) && t != wire.Noul {
		return fmt.Errorf("%s is for noul questions only", c.Method)
	}
	switch c.Method {
	case Identity:
	case Temperature:
		if !within(c.Temperature, minTemperature, math.MaxFloat64) {
			return fmt.Errorf("temperature must be at least %g", minTemperature)
		}
	case Platt:
		if !within(c.A, -math.MaxFloat64, math.MaxFloat64) || !within(c.B, -math.MaxFloat64, math.MaxFloat64) {
			return errors.New("a and b must be finite")
		}
	case Isotonic:
		return checkPoints(c.X, c.Y)
	default:
		return fmt.Errorf("method %q is not identity, temperature, platt or isotonic", c.Method)
	}
	return nil
}

func checkPoints(x, y []float64) error {
	if len(x) != len(y) || len(x) < 2 || len(x) > maxPoints {
		return fmt.Errorf("x and y must have the same length, from 2 to %d", maxPoints)
	}
	for i := range x {
		if !within(x[i], 0, 1) || !within(y[i], 0, 1) {
			return fmt.Errorf("point %d is outside [0, 1]", i)
		}
		if i > 0 && (x[i] <= x[i-1] || y[i] < y[i-1]) {
			return fmt.Errorf("at point %d, x must rise and y must not fall", i)
		}
	}
	return nil
}

// within is false for NaN.
func within(v, lo, hi float64) bool { return lo <= v && v <= hi }
