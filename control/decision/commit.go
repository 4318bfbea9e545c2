package decision

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
)

const (
	// maxGroup is the most requests that share an insert.
	maxGroup = 32
	// maxGather is the longest that an insert waits for requests still being read.
	maxGather = 100 * time.Millisecond
	// maxBulkGather is that for past answers, whose requests are large and hold up no caller.
	maxBulkGather = time.Second
)

// A committer lets one project's concurrent requests share an insert, whose cost
// is mostly fixed. Whoever gets the lock stores all that are waiting.
type committer[T any] struct {
	lock chan struct{} // holds a value while someone is storing

	patience time.Duration // of gather
	reading  atomic.Int32  // requests that will be here shortly
	caughtUp chan struct{} // signalled when that falls to 0

	mu      sync.Mutex
	waiting []*commit[T]
}

// A commit is one request on its way. err, and the items that were kept, are valid
// once done is closed.
type commit[T any] struct {
	items []T
	err   error
	done  chan struct{}
}

// committers holds a committer for each project.
type committers[T any] struct {
	byProject sync.Map
	patience  time.Duration // zero for maxGather
}

func (c *committers[T]) of(project uuid.UUID) *committer[T] {
	found, _ := c.byProject.LoadOrStore(project, &committer[T]{
		lock: make(chan struct{}, 1), caughtUp: make(chan struct{}, 1), patience: cmp.Or(c.patience, maxGather),
	})
	return found.(*committer[T])
}

// expect announces a request. The caller calls arrived, at least once, when the
// request is waiting or never will be.
func (c *committer[T]) expect() (arrived func()) {
	c.reading.Add(1)
	return sync.OnceFunc(func() {
		if c.reading.Add(-1) == 0 {
			select {
			case c.caughtUp <- struct{}{}:
			default:
			}
		}
	})
}

func (c *committer[T]) gather() {
	for timeout := time.After(c.patience); c.reading.Load() > 0; {
		select {
		case <-c.caughtUp:
		case <-timeout:
			return
		}
	}
}

// commit returns how many items were left once store had dealt with them.
func (c *committer[T]) commit(ctx context.Context, items []T, arrived func(), store func(group []*commit[T]) error) (int, error) {
	if len(items) == 0 {
		return 0, nil
	}
	mine := &commit[T]{items: items, done: make(chan struct{})}
	c.mu.Lock()
	c.waiting = append(c.waiting, mine)
	c.mu.Unlock()
	arrived()
	for {
		select {
		case <-mine.done:
			return len(mine.items), mine.err
		case <-ctx.Done():
			c.mu.Lock()
			c.waiting = slices.DeleteFunc(c.waiting, func(w *commit[T]) bool { return w == mine })
			c.mu.Unlock()
			return 0, ctx.Err()
		case c.lock <- struct{}{}:
			c.lead(mine, store)
		}
	}
}

func (c *committer[T]) lead(mine *commit[T], store func([]*commit[T]) error) {
	defer func() { <-c.lock }()
	select {
	case <-mine.done: // the last leader has just stored it
		return
	default:
	}
	c.gather()
	c.mu.Lock()
	n := min(len(c.waiting), maxGroup)
	group := c.waiting[:n:n]
	c.waiting = slices.Clone(c.waiting[n:])
	c.mu.Unlock()

	err := store(group)
	for _, w := range group {
		w.err = cmp.Or(w.err, err)
		close(w.done)
	}
}
