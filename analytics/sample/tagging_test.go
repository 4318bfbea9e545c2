package sample

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/store"
)

func TestAChangeInTaggingIsDated(t *testing.T) {
	with, without, file := strings.Repeat("t", 100), strings.Repeat("-", 100), uuid.New()
	for name, c := range map[string]struct {
		history string // an item a second
		kind    store.Kind
		want    int64
	}{
		"always":           {with, store.Audit, 0},
		"never":            {without, store.Audit, 0},
		"now and then":     {strings.Repeat("tt-", 100), store.Audit, 0},
		"only by night":    {strings.Repeat(with+without, 7), store.Audit, 0},
		"two trial calls":  {"--" + with, store.Audit, 0},
		"begun":            {without + with, store.Audit, 101},
		"begun by most":    {without + strings.Repeat("ttttttttt-", 10), store.Audit, 101},
		"ended":            {with + without, store.Audit, 101},
		"paused":           {with + with + without + with, store.Audit, 301},
		"in a sorted file": {without + with, store.UndatedImport, 0},
	} {
		var seen tagging
		for i, mark := range c.history {
			seen.add(&store.Answer{TS: time.Unix(int64(i+1), 0), Kind: c.kind, Batch: file, Tag: strings.Trim(string(mark), "-")})
		}
		if got := max(seen.steadySince().Unix(), 0); got != c.want {
			t.Errorf("%s: steady since %d, want %d", name, got, c.want)
		}
	}
}
