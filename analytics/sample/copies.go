package sample

import (
	"hash/maphash"

	"trimset.dev/trimset/analytics/labeled"
)

// leastDistinct rows do not all come up twice by chance.
const leastDistinct = 30

// withoutCopies returns one copy of an import in which every row stands several
// times, as when a file was joined to itself. A copy is no more evidence, and
// without a reference nothing else shows it for what it is.
func withoutCopies(s *labeled.Splits) *labeled.Splits {
	seed := maphash.MakeSeed()
	content := func(it labeled.Item) uint64 {
		var h maphash.Hash
		h.SetSeed(seed)
		for _, p := range it.P {
			maphash.WriteComparable(&h, p)
		}
		maphash.WriteComparable(&h, it.Label)
		maphash.WriteComparable(&h, it.Case)
		return h.Sum64()
	}
	sets, counts := []*labeled.Set{&s.Fit, &s.Tune, &s.Eval}, map[uint64]int{}
	for _, set := range sets {
		for i := range set.Len() {
			counts[content(set.Item(i))]++
		}
	}
	var copies int // the greatest common divisor of the counts
	for _, n := range counts {
		for n != 0 {
			copies, n = n, copies%n
		}
	}
	if copies <= 1 || len(counts) < leastDistinct {
		return s
	}
	// Keeping each row's first copy in its own split would crowd the first split, so they are dealt anew.
	all, one, kept := s.All(), labeled.NewSplits(s.Tune.Type), 0
	for i := range all.Len() {
		it := all.Item(i)
		counts[content(it)]--
		if counts[content(it)]%copies == 0 {
			one.For(float64(kept%10) / 10).Append(it)
			kept++
		}
	}
	return one
}
