package sample

import (
	"cmp"
	"context"
	"time"

	"trimset.dev/trimset/sink/db"
)

// Past either limit a sample is thinned.
var maxItems, maxProbabilities uint64 = 2_000_000, 50_000_000

// A tally sums up some decisions.
type tally struct {
	Kind          kind      `ch:"name"`
	N             uint64    `ch:"n"`
	Probabilities uint64    `ch:"size"`
	First         time.Time `ch:"first"`
	Last          time.Time `ch:"last"`
}

func (t tally) plus(u tally) tally {
	if u.N == 0 {
		return t
	}
	if t.N == 0 || u.First.Before(t.First) {
		t.First = u.First
	}
	if t.N == 0 || u.Last.After(t.Last) {
		t.Last = u.Last
	}
	t.N += u.N
	t.Probabilities += u.Probabilities
	return t
}

// limit returns how many decisions like these a sample may hold.
func (s Spec) limit(t tally) uint64 {
	return min(cmp.Or(s.MaxItems, maxItems), maxProbabilities*t.N/max(t.Probabilities, 1))
}

// A census counts a group's decisions without a look at labels or references.
type census map[kind]tally

func takeCensus(ctx context.Context, d *db.DB, s Spec, w window) (census, error) {
	var tallies []tally
	err := d.Select(ctx, &tallies, w.bound(`
		SELECT toString(kind) AS name, count() AS n, sum(length(probabilities)) AS size, min(ts) AS first, max(ts) AS last
		FROM (`+group+`) GROUP BY kind`+settings), s.arguments(w)...)
	c := census{}
	for _, t := range tallies {
		c[t.Kind] = t
	}
	return c, err
}

func (c census) sum(kinds ...kind) (total tally) {
	for _, k := range kinds {
		total = total.plus(c[k])
	}
	return total
}
