package eval

import (
	"sync"

	"trimset.dev/trimset/sink/row"
)

// maxUnstored is far more than all the requests of a project can have paid for at once.
const maxUnstored = 100_000

// unstored holds the answers that were paid for while the database did not take them, until their examples are sent again.
type unstored struct {
	mu    sync.Mutex
	calls map[purchase]*row.Call
}

type purchase struct {
	line
	subject
}

func (u *unstored) put(p purchase, call *row.Call) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.calls == nil || len(u.calls) == maxUnstored {
		u.calls = map[purchase]*row.Call{}
	}
	u.calls[p] = call
}

func (u *unstored) take(p purchase) *row.Call {
	u.mu.Lock()
	defer u.mu.Unlock()
	call := u.calls[p]
	delete(u.calls, p)
	return call
}

// reclaim takes up what earlier requests paid for and failed on. Their inserts may have gone through after all.
func (e *evaluation) reclaim(mine map[subject]bool) {
	for i, s := range e.subjects {
		if !mine[s] || e.Examples[i].Repeat > 0 {
			continue
		}
		call, result := e.unstored.take(purchase{e.line, s}), &e.reply.Results[i]
		result.Paid = call != nil
		if call != nil && result.Answer == nil {
			e.served, e.fresh[i] = call.ModelServed, call
		}
	}
}

// setAside keeps the answers of a request that has failed.
func (e *evaluation) setAside() {
	for i, call := range e.fresh {
		if e.reply.Results[i].Paid {
			e.unstored.put(purchase{e.line, e.subjects[i]}, call)
		}
	}
}
