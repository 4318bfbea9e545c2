package dataset

import (
	"math"

	"trimset.dev/trimset/wire"
)

// A score sums up how well answers agree with their labels.
type score struct {
	question *wire.Question
	n, right float64
	answers  []moments // of each probability
}

// moments are sums over rows, of a probability p and of y, which is 1 where its answer is the label.
type moments struct{ p, pp, y, py float64 }

func newScore(q *wire.Question) score { return score{question: q, answers: make([]moments, q.Len())} }

func (s *score) add(probabilities []float64, label wire.Label) {
	s.n++
	if top, _ := s.question.Top(probabilities); top == label {
		s.right++
	}
	for i, p := range probabilities {
		m := &s.answers[i]
		m.p, m.pp = m.p+p, m.pp+p*p
		if s.question.Label(i) == label {
			m.y, m.py = m.y+1, m.py+p
		}
	}
}

func (s *score) accuracy() float64 { return s.right / s.n }

// isGuessing reports whether the probabilities fail to rise with their labels. Accuracy cannot
// tell: where fraud is rare, a useful model may never be right more often than "no" is.
func (s *score) isGuessing() bool {
	var covariance, variance float64 // the second is that of the first, were answers and labels unrelated
	for _, m := range s.answers {
		p, y := m.p/s.n, m.y/s.n
		covariance += m.py/s.n - p*y
		variance += 2 * max(m.pp/s.n-p*p, 0) * y * (1 - y) / s.n
	}
	const manyRows, nothing = 100, 1e-15
	switch {
	case variance < nothing: // The labels are all alike, or the answers are.
		return s.accuracy() <= 1/float64(max(len(s.answers), 2))
	case s.n < manyRows:
		return covariance <= 0
	}
	return covariance <= 2*math.Sqrt(variance)
}
