// Package mock is a stand-in decision model that speaks both vendor formats.
//
// Its answers are synthetic: a pure function of the settings, the state and the
// question. Every case has a known truth, and until the settings say otherwise
// the probabilities are calibrated against it. For the questions of package
// traffic, the truth and the base rates are that package's.
package mock

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"trimset.dev/trimset/bench/traffic"
	"trimset.dev/trimset/wire"
)

// DefaultVersion is the model's name unless Settings give another.
const DefaultVersion = "synthetic-1"

// Settings say how the model behaves. The zero value is a calibrated model
// that answers anyone at once.
type Settings struct {
	Seed uint64 // picks the answers, and the truths that package traffic does not
	// Version is the model's name in replies. Each version makes mistakes of
	// its own, against the same truths.
	Version string
	// Miscalibration stretches the log-odds by 1 + Miscalibration, so the model
	// is overconfident above 0 and timid below.
	Miscalibration float64
	// Drift makes the cases harder, from 0 to 1, where the model knows nothing.
	Drift float64
	// Skill makes the model better, from 0 to 10.
	Skill     float64
	Delay     time.Duration // before each answer
	ErrorRate float64       // the share of calls that fail with status 500
	Key       string        // the Bearer key; empty lets anyone call
	Replay    *Replay       // answers in place of the synthetic ones
}

func (s *Settings) validate() error {
	for _, c := range []struct {
		name          string
		value, lo, hi float64
	}{
		{"miscalibration", s.Miscalibration, -1, 10},
		{"drift", s.Drift, 0, 1},
		{"skill", s.Skill, 0, 10},
		{"error rate", s.ErrorRate, 0, 1},
		{"delay in seconds", s.Delay.Seconds(), 0, 3600},
	} {
		if math.IsNaN(c.value) || c.value < c.lo || c.value > c.hi {
			return fmt.Errorf("the %s is %v and must be from %v to %v", c.name, c.value, c.lo, c.hi)
		}
	}
	return nil
}

// A Model answers questions. It is safe for concurrent use.
type Model struct {
	settings atomic.Pointer[Settings]
	meter    meter
}

// New returns a model, or says which setting is out of range.
func New(s Settings) (*Model, error) {
	m := &Model{meter: meter{started: time.Now()}}
	if err := m.Set(s); err != nil {
		return nil, err
	}
	return m, nil
}

// Set replaces the settings, for the calls that arrive from now on.
func (m *Model) Set(s Settings) error {
	if err := s.validate(); err != nil {
		return err
	}
	s.Version = cmp.Or(s.Version, DefaultVersion)
	m.settings.Store(&s)
	return nil
}

// Truth returns the right answer to q for a state, which is JSON. Of the
// settings only the seed changes it. With a replay it is the label of the row
// that the state names, or the zero Label if there is no such label.
func (m *Model) Truth(state []byte, q *wire.Question) (wire.Label, error) {
	s := m.settings.Load()
	state, err := canonical(state)
	if err != nil {
		return wire.Label{}, err
	}
	if s.Replay != nil {
		return s.Replay.truth(state, q)
	}
	truth, _ := s.truth(state, q)
	return traffic.Answers(q)[truth], nil
}

// canonical makes every spelling of a state the same case.
func canonical(state []byte) ([]byte, error) {
	if len(state) == 0 {
		return []byte("null"), nil
	}
	state, err := wire.AppendCanonical(nil, state)
	if err != nil {
		return nil, fmt.Errorf("reading the state: %w", err)
	}
	return state, nil
}

// dice returns a random stream that depends on the seed and its arguments alone.
func (s *Settings) dice(parts ...any) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %q", s.Seed, parts))))
}

// truth returns the index of the right answer, and the base rates behind it.
func (s *Settings) truth(state []byte, q *wire.Question) (int, []float64) {
	rates, known := traffic.BaseRates(q)
	if known {
		return traffic.Truth(state, q), rates
	}
	return s.dice(q.ID(), state).IntN(len(rates)), rates
}

// answer observes each outcome with standard normal noise, the true one shifted
// by the case's clarity. Bayes' rule then gives softmax(log base rate + clarity ×
// observation), which is calibrated by construction.
func (s *Settings) answer(state []byte, q *wire.Question) []float64 {
	truth, rates := s.truth(state, q)
	dice := s.dice(q.ID(), state, s.Version)
	clarity := (1 + 3*dice.Float64()) * (1 - s.Drift) * (1 + s.Skill)
	p := make([]float64, len(rates))
	for i, rate := range rates {
		observed := dice.NormFloat64()
		if i == truth {
			observed += clarity
		}
		p[i] = (math.Log(rate) + clarity*observed) * (1 + s.Miscalibration)
	}
	top, sum := slices.Max(p), 0.0
	for i := range p {
		p[i] = math.Exp(p[i] - top)
		sum += p[i]
	}
	for i := range p {
		p[i] = round(p[i] / sum)
	}
	return p[:q.Len()]
}

// round keeps six decimals, with which 255 options still sum to 1 within 0.001.
func round(x float64) float64 { return math.Round(x*1e6) / 1e6 }
