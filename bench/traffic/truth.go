package traffic

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"

	"trimset.dev/trimset/wire"
)

// setups holds the questions of all uses by id, or by family id where the options vary.
var setups = func() map[string]Setup {
	byID := map[string]Setup{}
	for _, u := range Uses {
		for i, asked := range parse(u.questions(dice())) {
			q := asked.Question
			if u.Setups[i].rates == nil {
				q = q.Family()
			}
			byID[q.ID()] = u.Setups[i]
		}
	}
	return byID
}()

// Answers lists the possible answers to q, in the order of its probabilities.
// For yes or no that is yes, then no.
func Answers(q *wire.Question) []wire.Label {
	if q.Type() == wire.Noul {
		return []wire.Label{wire.BoolLabel(true), wire.BoolLabel(false)}
	}
	labels := make([]wire.Label, q.Len())
	for i := range labels {
		labels[i] = q.Label(i)
	}
	return labels
}

// BaseRates returns how often each of q's Answers is the true one, and whether
// a use asks q. If none does, the answers are equally likely.
func BaseRates(q *wire.Question) (rates []float64, known bool) {
	s, known := setups[q.ID()]
	if known && s.rates != nil {
		return slices.Clone(s.rates), true
	}
	_, known = setups[q.FamilyID()]
	n := len(Answers(q))
	return slices.Repeat([]float64{1 / float64(n)}, n), known
}

// Truth returns the index among q's Answers of the true one for a state, which
// is canonical JSON. It depends on nothing else, so a model that is sent a case
// can know its truth without knowing its seed.
func Truth(state []byte, q *wire.Question) int {
	rates, _ := BaseRates(q)
	draw := dice("truth", q.ID(), string(state)).Float64()
	for i, rate := range rates {
		draw -= rate
		if draw < 0 {
			return i
		}
	}
	return len(rates) - 1
}

// dice returns a random stream that depends on its arguments alone.
func dice(parts ...string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%q", parts))))
}

// parse reads questions that this package wrote.
func parse(questions string) []wire.Asked {
	asked, err := wire.ParseQuestions(wire.SystemOne, []byte(questions))
	if err != nil {
		panic(err)
	}
	return asked
}
