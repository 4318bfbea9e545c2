package review

import (
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
)

// A Handle names the item that a reviewer acts on. It must be free, or held by
// the reviewer's key.
type Handle struct {
	ID uuid.UUID
	// LeaseUntil is optional, and tells apart the people who share a key: with
	// it, one whose lease ran out cannot act on the item under the next lease.
	LeaseUntil *time.Time
}

// Release returns an item to its place in the queue.
func (s *Service) Release(ctx context.Context, a change.Actor, h Handle) (*Item, error) {
	return s.giveBack(ctx, a, h, func(c *claims, _ time.Time) error { return c.permit(a, h) })
}

// Skip returns an item to the back of the queue. It is not hidden from the key,
// which others may share, nor closed, which would cost the guarantee a label.
func (s *Service) Skip(ctx context.Context, a change.Actor, h Handle) (*Item, error) {
	return s.giveBack(ctx, a, h, func(c *claims, now time.Time) error {
		c.skip(h.ID, now)
		return c.permit(a, h)
	})
}

// giveBack ends an item's lease, unless first fails.
func (s *Service) giveBack(ctx context.Context, a change.Actor, h Handle, first func(*claims, time.Time) error) (*Item, error) {
	q, err := s.queue(ctx, a.Project, "")
	if err != nil {
		return nil, err
	}
	item, err := q.item(ctx, h.ID)
	if err == nil {
		err = item.finished()
	}
	if err != nil {
		return nil, err
	}
	q.claims, err = s.amend(ctx, a.Project, func(c *claims, now time.Time) error {
		if err := first(c, now); err != nil {
			return err
		}
		delete(c.Held, h.ID)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return q.item(ctx, h.ID)
}

// finished returns the problem with acting on an item that is no longer open, or nil.
func (i *Item) finished() error {
	switch i.State {
	case Labeled:
		return problem.IllegalTransition.Errorf("this item already has the label %.200s", i.Label.JSON())
	case Closed:
		return problem.IllegalTransition.Errorf("this item is closed: its decision has an outcome, or is too old to review")
	default:
		return nil
	}
}
