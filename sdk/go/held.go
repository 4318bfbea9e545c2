package trimset

import "time"

const maxHeldBytes = 64 << 20

// heldItems are the records of instrumented calls, which wait a moment for
// their verdicts. Their user holds a lock.
type heldItems struct {
	capacity int
	wait     time.Duration

	queue []*heldItem // oldest first, with some that have been taken
	bytes int
}

type heldItem struct {
	item  *item // nil once it is taken
	until time.Time
}

func (h *heldItems) add(it item) *heldItem {
	held := &heldItem{&it, time.Now().Add(h.wait)}
	h.queue, h.bytes = append(h.queue, held), h.bytes+it.weight()
	return held
}

// take returns nil if the item has been taken before.
func (h *heldItems) take(held *heldItem) *item {
	it := held.item
	if it != nil {
		held.item, h.bytes = nil, h.bytes-it.weight()
	}
	return it
}

// untilDue returns how long the oldest has left.
func (h *heldItems) untilDue() time.Duration {
	if len(h.queue) == 0 {
		return time.Hour
	}
	return time.Until(h.queue[0].until)
}

// release takes them all, or else those that are due or have no room.
func (h *heldItems) release(all bool) (released []*item) {
	for len(h.queue) > 0 && (all || h.untilDue() <= 0 || len(h.queue) > h.capacity || h.bytes > maxHeldBytes) {
		if it := h.take(h.queue[0]); it != nil {
			released = append(released, it)
		}
		h.queue[0], h.queue = nil, h.queue[1:]
	}
	return released
}
