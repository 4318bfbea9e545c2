package ingest

import (
	"context"
	"slices"
	"sync"

	"trimset.dev/trimset/sink/row"
)

// maxGroup is the most batches that share an insert.
const maxGroup = 32

// A committer lets one project's concurrent batches share an insert, whose cost
// is mostly fixed. Whoever gets the turn stores all that are waiting.
type committer struct {
	turn chan struct{} // holds a value while someone is storing

	mu      sync.Mutex
	waiting []*commit
}

// A commit is one batch on its way. err, and calls less its repeats, are valid
// once done is closed.
type commit struct {
	calls []row.Call
	err   error
	done  chan struct{}
}

func newCommitter() *committer { return &committer{turn: make(chan struct{}, 1)} }

// commit returns how many of calls were left once store had dealt with them.
func (c *committer) commit(ctx context.Context, calls []row.Call, store func(group []*commit) error) (int, error) {
	mine := &commit{calls: calls, done: make(chan struct{})}
	c.mu.Lock()
	c.waiting = append(c.waiting, mine)
	c.mu.Unlock()
	for {
		select {
		case <-mine.done:
			return len(mine.calls), mine.err
		case <-ctx.Done():
			c.mu.Lock()
			c.waiting = slices.DeleteFunc(c.waiting, func(w *commit) bool { return w == mine })
			c.mu.Unlock()
			return 0, ctx.Err()
		case c.turn <- struct{}{}:
			c.lead(mine, store)
		}
	}
}

func (c *committer) lead(mine *commit, store func([]*commit) error) {
	defer func() { <-c.turn }()
	c.mu.Lock()
	var group []*commit
	if slices.Contains(c.waiting, mine) { // else the last leader has just stored it
		n := min(len(c.waiting), maxGroup)
		group, c.waiting = c.waiting[:n:n], slices.Clone(c.waiting[n:])
	}
	c.mu.Unlock()
	if len(group) == 0 {
		return
	}
	err := store(group)
	for _, w := range group {
		w.err = err
		close(w.done)
	}
}
