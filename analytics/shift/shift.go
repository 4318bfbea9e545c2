// Package shift holds the statistics that tell whether answers have moved.
// It is pure, and the same input gives the same result.
package shift

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
)

const (
	// MaxSide is the most items a side that a comparison needs.
	MaxSide = 5000

	bins  = 10
	draws = 999
)

// A Comparison says how far a current sample lies from a reference.
type Comparison struct {
	PSI    float64 // population stability index
	JS     float64 // Jensen-Shannon divergence, in bits
	PValue float64 // of the PSI, by a permutation test
}

// Triggers reports whether the shift is both large and unlikely to be chance.
func (c Comparison) Triggers(psi, pValue float64) bool { return c.PSI >= psi && c.PValue < pValue }

// Scalars compares on ten bins of equal mass in the reference. Edges that tie
// are merged, and the value that they tie on gets a bin to itself: a model that
// says 0.99 where it said 1.00 has changed. Neither side may be empty, and both
// should be random samples of at most MaxSide.
func Scalars(reference, current []float64) Comparison {
	bin, n := equalMass(reference)
	return compare(reference, current, bin, n)
}

// PSI returns the index of Scalars, without the cost of its test.
func PSI(reference, current []float64) float64 {
	bin, n := equalMass(reference)
	_, all, now := tally(reference, current, bin, n)
	psi, _ := divergences(all, now)
	return psi
}

func equalMass(reference []float64) (bin func(float64) int, n int) {
	sorted := slices.Sorted(slices.Values(reference))
	var edges []float64
	for i := 1; i < bins; i++ {
		edge := sorted[i*len(sorted)/bins]
		edges = append(edges, edge)
		if i > 1 && edge == sorted[(i-1)*len(sorted)/bins] || i == 1 && edge == sorted[0] {
			edges = append(edges, math.Nextafter(edge, math.Inf(1)))
		}
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	return func(x float64) int { return sort.Search(len(edges), func(i int) bool { return x < edges[i] }) }, len(edges) + 1
}

// Mix compares how often each option comes up. Options past the reference's
// twenty commonest share a bin, or a long tail of rare ones would be all noise.
func Mix(reference, current []string) Comparison {
	const own = 20
	counts := make(map[string]int)
	for _, option := range reference {
		counts[option]++
	}
	options := slices.Compact(slices.Sorted(slices.Values(reference)))
	slices.SortStableFunc(options, func(a, b string) int { return counts[b] - counts[a] })
	options = options[:min(len(options), own)]
	return compare(reference, current, func(option string) int { return slices.Index(options, option) + 1 }, len(options)+1)
}

// tally returns the bin of each item, and the counts by bin of both sides and of the current one.
func tally[T any](reference, current []T, bin func(T) int, n int) (pooled []uint8, all, now []int) {
	all, now = make([]int, n), make([]int, n)
	for i, x := range slices.Concat(current, reference) {
		b := bin(x)
		pooled = append(pooled, uint8(b))
		all[b]++
		if i < len(current) {
			now[b]++
		}
	}
	return pooled, all, now
}

func compare[T any](reference, current []T, bin func(T) int, n int) Comparison {
	pooled, all, now := tally(reference, current, bin, n)
	var c Comparison
	c.PSI, c.JS = divergences(all, now)

	// Both measures are symmetric, so it is enough to draw the smaller side.
	random, asExtreme := rand.New(rand.NewPCG(uint64(len(reference)), uint64(len(current)))), 0
	for range draws {
		clear(now)
		for i := range min(len(reference), len(current)) {
			j := i + random.IntN(len(pooled)-i)
			pooled[i], pooled[j] = pooled[j], pooled[i]
			now[pooled[i]]++
		}
		if psi, _ := divergences(all, now); psi >= c.PSI-1e-12 {
			asExtreme++
		}
	}
	c.PValue = float64(1+asExtreme) / (1 + draws)
	return c
}

// divergences compares the counts of one side with those of the other, which
// are the rest of all. Each count gains 0.5, in the bins that are in use.
func divergences(all, side []int) (psi, js float64) {
	var one, other float64
	for b, n := range all {
		if n > 0 {
			one, other = one+float64(side[b])+0.5, other+float64(n-side[b])+0.5
		}
	}
	for b, n := range all {
		if n > 0 {
			p, q := (float64(side[b])+0.5)/one, (float64(n-side[b])+0.5)/other
			psi += (p - q) * math.Log(p/q)
			js += (p*math.Log2(2*p/(p+q)) + q*math.Log2(2*q/(p+q))) / 2
		}
	}
	return psi, js
}
