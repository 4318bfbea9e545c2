package sample

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/store"
)

// A tagging notes which items have the tag, to tell whether they had it alike all along.
type tagging struct {
	items []tagged
	began map[uuid.UUID]int64 // by undated import, whose rows have no order in time
}

type tagged struct {
	micros int64
	batch  uuid.UUID
	has    bool
}

func (t *tagging) add(a *store.Answer) {
	it := tagged{micros: a.TS.UnixMicro(), has: a.Tag != ""}
	if a.Kind == store.UndatedImport {
		if t.began == nil {
			t.began = map[uuid.UUID]int64{}
		}
		it.batch, t.began[a.Batch] = a.Batch, min(it.micros, cmp.Or(t.began[a.Batch], it.micros))
	}
	t.items = append(t.items, it)
}

// steadySince returns the whole second after the last change in which items have the tag,
// or zero if there was none. No label has a say.
func (t *tagging) steadySince() (since time.Time) {
	items := t.items
	for i, it := range items {
		if it.batch != uuid.Nil {
			items[i].micros = t.began[it.batch]
		}
	}
	slices.SortFunc(items, func(a, b tagged) int { return cmp.Compare(a.micros, b.micros) })
	for n := beforeChange(items); n > 0; n = beforeChange(items) {
		since, items = time.UnixMicro(items[n-1].micros).UTC().Truncate(time.Second).Add(time.Second), items[n:]
	}
	return since
}

// beforeChange compares the times of the items with and without the tag, as Kolmogorov and
// Smirnov do. It returns how many items precede their widest gap, or 0 if that is narrow or may be chance.
func beforeChange(items []tagged) (n int) {
	const wide, chance = 0.4, 1.95 // The second is for p = 0.001.
	var with, seen, widest float64
	for _, it := range items {
		if it.has {
			with++
		}
	}
	without := float64(len(items)) - with
	if with == 0 || without == 0 {
		return 0
	}
	for i, it := range items[:len(items)-1] {
		if it.has {
			seen++
		}
		if gap := math.Abs(seen/with - (float64(i+1)-seen)/without); gap > widest && it.micros < items[i+1].micros {
			n, widest = i+1, gap
		}
	}
	if widest < wide || widest*math.Sqrt(with*without/(with+without)) < chance {
		return 0
	}
	return n
}
