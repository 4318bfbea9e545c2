package violation

import (
	"math"
	"slices"
	"time"
)

// endEvidence is how much better, as a log ratio, an end must explain the labels than none does.
const endEvidence = 7

// incident returns the time after which the errors rose, that of the last one if labels show
// that they have stopped, and how many came after the first. It reorders the list, which must hold an error.
func incident(list []observation, alpha float64) (from, ended time.Time, n int) {
	slices.SortFunc(list, func(a, b observation) int { return b.ts.Compare(a.ts) })
	n, _ = worstRun(list, alpha)
	from = list[n-1].ts.Add(-time.Microsecond)

	// Labels that have not come yet are no sign of an end.
	list = slices.DeleteFunc(list[:n], func(o observation) bool { return !o.labeled })
	slices.Reverse(list)
	if n, gain := worstRun(list, alpha); gain > endEvidence {
		ended = list[n-1].ts
	}
	return from, ended, n
}

// worstRun returns the length of the start of a list that a higher rate than α
// explains best, and by how much better than it explains the whole list.
func worstRun(list []observation, alpha float64) (n int, gain float64) {
	var sum tally
	var ratio, best float64
	n = len(list)
	for i, o := range list {
		sum.add(o)
		if i+1 < len(list) && list[i+1].ts.Equal(o.ts) {
			continue
		}
		ratio = sum.logRatio(alpha)
		if ratio > best {
			n, best = i+1, ratio
		}
	}
	return n, best - ratio
}

// logRatio compares the tally's own rate of errors with α. It is 0 at α or below.
func (t tally) logRatio(alpha float64) float64 {
	n, wrong := float64(t.items), float64(t.wrong)
	switch {
	case wrong <= alpha*n:
		return 0
	case wrong == n:
		return -n * math.Log(alpha)
	}
	return wrong*math.Log(wrong/n/alpha) + (n-wrong)*math.Log((1-wrong/n)/(1-alpha))
}
