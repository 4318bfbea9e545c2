package proxy

import (
	"cmp"
	"context"

	"golang.org/x/sync/semaphore"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/wire"
)

// smallBytes is the most that a pooled buffer keeps, and the most content that
// is read without scratch space being set aside. Such a read is over before the
// scheduler would interrupt it, so there is about one for each processor.
const smallBytes = 256 << 10

// memory divides Limits.BodyBytes. Requests cannot take the room that their
// replies will need, nor either of them the scratch space to read them in.
// Half is left to the garbage collector, which lets the heap double.
type memory struct {
	bodies                       budget.Budget
	requestCeiling, replyCeiling int64

	keyless        budget.Budget // the console's forms, and whatever strangers send
	keylessCeiling int64

	// Scratch space is held only while a processor works, so it is worth waiting for.
	scratch     *semaphore.Weighted
	scratchSize int64
}

func newMemory(total int64) *memory {
	return &memory{
		requestCeiling: total / 4, replyCeiling: total / 3, keylessCeiling: total / 32,
		scratch: semaphore.NewWeighted(total / 8), scratchSize: total / 8,
	}
}

// requestShare returns an empty share for a request that has a known key.
func (m *memory) requestShare() budget.Share {
	return budget.Share{Budget: &m.bodies, Ceiling: m.requestCeiling}
}

// takeScratch waits, no longer than the call may, for the space to decode and read content of some size.
func (c *call) takeScratch(size int) bool {
	c.dropScratch() // Waiting while holding some could deadlock.
	ctx, cancel := context.WithDeadline(cmp.Or(c.out.Context, context.Background()), c.out.Deadline)
	defer cancel()
	n := min(int64(size)*(1+wire.ScratchPerByte), c.memory.scratchSize)
	if !c.memory.scratch.TryAcquire(n) && c.memory.scratch.Acquire(ctx, n) != nil {
		c.unreadable = noRoom
		return false
	}
	c.scratch = n
	return true
}

// dropScratch lets go of the last content that was read, if it was large.
func (c *call) dropScratch() {
	if c.scratch > 0 {
		c.decoded, c.request, c.reply = nil, wire.Request{}, wire.Reply{}
		c.memory.scratch.Release(c.scratch)
		c.scratch = 0
	}
}
