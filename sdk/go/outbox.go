package trimset

import (
	"fmt"
	"slices"
)

const (
	maxBatchItems  = 1000
	maxQueuedBytes = 256 << 20
)

var routes = map[kind]string{records: "/v1/decisions:log", actions: "/v1/decisions:actions", outcomes: "/v1/outcomes"}

// An outbox is a bounded queue for each route. Its user holds a lock.
type outbox struct {
	capacity, batchSize int

	queues       map[kind][]item
	count, bytes int
	added        int // which numbers the items
	dropped      int
}

func (o *outbox) add(it item) {
	o.added++
	it.number = o.added
	o.queues[it.kind] = append(o.queues[it.kind], it)
	o.count, o.bytes = o.count+1, o.bytes+it.weight()
	o.trim()
}

func (o *outbox) putBack(batch []item) {
	o.queues[batch[0].kind] = slices.Concat(batch, o.queues[batch[0].kind])
	for i := range batch {
		o.count, o.bytes = o.count+1, o.bytes+batch[i].weight()
	}
	o.trim()
}

// oldest returns nil if nothing is queued.
func (o *outbox) oldest() (first *item) {
	for _, queue := range o.queues {
		if len(queue) > 0 && (first == nil || queue[0].number < first.number) {
			first = &queue[0]
		}
	}
	return first
}

// isReady reports whether to send without waiting for more items.
func (o *outbox) isReady() bool { return o.count > 0 && o.count >= min(o.batchSize, o.capacity) }

// take removes the oldest item and those behind it, as many as the gateway
// takes at once. The outbox must not be empty.
func (o *outbox) take() (batch []item) {
	k, size, defined := o.oldest().kind, 0, map[string]bool{}
	for len(o.queues[k]) > 0 && len(batch) < o.batchSize {
		next := &o.queues[k][0]
		size += next.size()
		if q := next.question; q != nil && !defined[q.ID()] {
			defined[q.ID()] = true
			size += len(q.Definition())
		}
		if len(batch) > 0 && size > maxBatchBytes {
			break
		}
		batch = append(batch, o.pop(k))
	}
	return batch
}

func (o *outbox) pop(k kind) item {
	queue := o.queues[k]
	it := queue[0]
	queue[0], o.queues[k] = item{}, queue[1:]
	o.count, o.bytes = o.count-1, o.bytes-it.weight()
	return it
}

func (o *outbox) trim() {
	for o.count > o.capacity || o.bytes > maxQueuedBytes {
		o.pop(o.oldest().kind)
		o.dropped++
	}
}

// requestBody also tells the gateway how many items were dropped since it was
// last told.
func requestBody(batch []item, dropped int) []byte {
	b := fmt.Appendf(nil, `{%q:[`, batch[0].kind)
	for i, it := range batch {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, it.text...)
	}
	if batch[0].kind != records {
		return append(b, "]}"...)
	}
	b = append(b, `],"questions":{`...)
	defined := map[string]bool{}
	for _, it := range batch {
		if q := it.question; q != nil && !defined[q.ID()] {
			if len(defined) > 0 {
				b = append(b, ',')
			}
			b, defined[q.ID()] = fmt.Appendf(b, "%q:%s", q.ID(), q.Definition()), true
		}
	}
	return fmt.Appendf(b, `},"client":{"sdk":"go","version":%q,"dropped_since_last":%d}}`, Version, dropped)
}
