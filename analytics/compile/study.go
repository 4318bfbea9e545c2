package compile

import (
	"context"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/stats"
	"trimset.dev/trimset/gate"
)

// A study is a sample made ready for a target: calibrated, and ranked for each rule.
type study struct {
	Input
	target gate.Target

	raw, items *labeled.Set // the same answers, before and after the policy's map
	rankings   []*ranking   // by rule
	certified  int          // how many of the rules, from the first, the target certifies
	values     values       // of what the target's segments go by

	caseOf []int32    // by item, an index in cases; nil if every item stands alone
	cases  []caseSize // zero between calls of designEffects
}

type caseSize struct{ items, wrong int32 }

func newStudy(ctx context.Context, in Input, target gate.Target) (*study, error) {
	rules := templates(in.Question, in.Actions, target)
	s := &study{Input: in, target: target, raw: decidable(in.Items), certified: certifiedRules(rules, target)}
	s.items = calibrate(s.raw, in.Calibration)
	for _, rule := range rules {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s.rankings = append(s.rankings, s.rank(rule))
	}
	s.values = s.countValues()
	s.numberCases()
	return s, ctx.Err()
}

// level is the part of δ that one rule gets in one segment. It is shared out
// before any label is seen.
func (s *study) level(segments []segment) float64 {
	return s.target.Delta / float64(len(segments)*s.certified)
}

// numberCases numbers the cases from 1. An item that stands alone keeps 0.
func (s *study) numberCases() {
	numbers := make(map[uint64]int32, s.raw.Len())
	caseOf, shared := make([]int32, s.raw.Len()), false
	for i := range caseOf {
		id := s.raw.Item(i).Case
		if id == 0 {
			continue
		}
		number, seen := numbers[id]
		if !seen {
			number = int32(len(numbers) + 1)
			numbers[id] = number
		}
		caseOf[i] = number
		shared = shared || seen
	}
	if shared {
		s.caseOf = caseOf
		s.cases = make([]caseSize, len(numbers)+1)
	}
}

// designEffects returns, for each n, how many of the first n points tell as much as one that
// stands alone. It returns nil if no two items share a case.
func (s *study) designEffects(points []point) []float64 {
	if s.caseOf == nil {
		return nil
	}
	effects := make([]float64, len(points)+1)
	var sums stats.Cases
	for i, p := range points {
		size := &s.cases[s.caseOf[p.item]]
		sums.Grow(int(size.items), int(size.wrong), p.wrong)
		if s.caseOf[p.item] != 0 {
			size.items++
			size.wrong += one(p.wrong)
		}
		effects[i+1] = sums.DesignEffect()
	}
	for _, p := range points {
		s.cases[s.caseOf[p.item]] = caseSize{}
	}
	return effects
}

// optionCount returns the lengths of a family's lists, and nil for another question.
func (s *study) optionCount() *gate.OptionCount {
	if !s.Question.IsFamily() || s.raw.Len() == 0 {
		return nil
	}
	first, _ := s.raw.At(0)
	count := &gate.OptionCount{Min: len(first), Max: len(first)}
	for i := range s.raw.Len() {
		p, _ := s.raw.At(i)
		count.Min = min(count.Min, len(p))
		count.Max = max(count.Max, len(p))
	}
	return count
}

func one(b bool) int32 {
	if b {
		return 1
	}
	return 0
}
