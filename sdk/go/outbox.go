package trimset

import (
	"fmt"
	"slices"
	"sync"

	"trimset.dev/trimset/wire"
)

const (
	maxBatchItems  = 1000
	maxBatchBytes  = 1<<20 - 1024 // with room for the envelope
	maxQueuedBytes = 256 << 20
	recordExtras   = 256 // bytes for a state's hash and a definition's id
)

// A kind is what an item is, and the name of the list that it is sent in.
type kind string

const (
	records  kind = "records"
	actions  kind = "actions"
	outcomes kind = "outcomes"
)

var routes = map[kind]string{records: "/v1/decisions:log", actions: "/v1/decisions:actions", outcomes: "/v1/outcomes"}

// An item waits to be sent.
type item struct {
	kind     kind
	text     []byte // a JSON object
	question *wire.Question
	state    *state // held only until there is a key to hash it with
	number   int
}

// A state is shared by the records of a call, and hashed once for all of them.
type state struct {
	json   []byte
	once   sync.Once
	ending string // of a record's text
}

func (it *item) hashState(hasher *wire.StateHasher) {
	s := it.state
	if s == nil || hasher == nil {
		return
	}
	s.once.Do(func() {
		s.ending = "}" // The decision is worth more than its hash.
		if sum, err := hasher.Sum(s.json); err == nil {
			s.ending = fmt.Sprintf(`,"state_hash":"%x","state_hash_alg":%q}`, sum, wire.StateHashAlg)
		}
	})
	it.text, it.state = append(it.text[:len(it.text)-1], s.ending...), nil
}

func (it *item) weight() int {
	n := len(it.text)
	if it.state != nil {
		n += len(it.state.json)
	}
	if it.question != nil {
		n += len(it.question.Definition())
	}
	return n
}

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
		size += len(next.text) + recordExtras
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
