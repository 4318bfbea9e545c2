package review

import (
	"context"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/wire"
)

// A Handle names the item that a reviewer acts on. It must be free, or held by
// the reviewer's key.
type Handle struct {
	ID uuid.UUID
	// LeaseUntil is optional, and tells apart the people who share a key: with
	// it, one whose lease ran out cannot act on the item under the next lease.
	LeaseUntil *time.Time
}

// Label stores an item's label as an outcome, and returns the item. The first
// label stands, and repeating it is harmless.
func (s *Service) Label(ctx context.Context, a change.Actor, h Handle, label wire.Label) (*Item, error) {
	if label.IsZero() {
		return nil, problem.At("/label", "is required")
	}
	q, err := s.queue(ctx, a.Project, "")
	if err != nil {
		return nil, err
	}
	item, err := q.item(ctx, h.ID)
	if err != nil {
		return nil, err
	}
	if item.finished() == nil {
		if err := q.claims.permit(a, h); err != nil {
			return nil, err
		}
		if err := s.Ingest.Reviewed(ctx, a, outcomePrefix+h.ID.String(), h.ID, label); err != nil {
			return nil, err
		}
		s.forget(ctx, q, h.ID)
		// Of two labels that were sent at once, this tells which was kept.
		if item, err = q.item(ctx, h.ID); err != nil {
			return nil, err
		}
	}
	if item.standing.Label == label.JSON() {
		return item, nil
	}
	if err := item.finished(); err != nil {
		return nil, err
	}
	return nil, problem.IllegalTransition.Errorf("another outcome has the id %s%s, which this item's label needs", outcomePrefix, h.ID)
}

// forget frees the room that a labelled item takes in the claims. The label
// comes first, so whoever claims the item next finds that it has one.
func (s *Service) forget(ctx context.Context, q *queue, id uuid.UUID) {
	if _, held := q.claims.Held[id]; !held {
		return
	}
	_, err := s.amend(ctx, q.project, func(c *claims, _ time.Time) error {
		delete(c.Held, id)
		return nil
	})
	if err != nil {
		s.Log.Warn("a labelled item's claim stays until it runs out", zap.Error(err))
	}
}

// Release returns an item to its place in the queue.
func (s *Service) Release(ctx context.Context, a change.Actor, h Handle) (*Item, error) {
	return s.giveBack(ctx, a, h, func(*claims, time.Time) {})
}

// Skip returns an item to the back of the queue. It is not hidden from the key,
// which others may share, nor closed, which would cost the guarantee a label.
func (s *Service) Skip(ctx context.Context, a change.Actor, h Handle) (*Item, error) {
	return s.giveBack(ctx, a, h, func(c *claims, now time.Time) { c.skip(h.ID, now) })
}

func (s *Service) giveBack(ctx context.Context, a change.Actor, h Handle, also func(*claims, time.Time)) (*Item, error) {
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
		if err := c.permit(a, h); err != nil {
			return err
		}
		delete(c.Held, h.ID)
		also(c, now)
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
		return problem.IllegalTransition.Errorf("this item already has the label %.200s; a later outcome can correct it", i.standing.Label)
	case Closed:
		return problem.IllegalTransition.Errorf("this item is closed: its decision has an outcome, or is too old to review")
	default:
		return nil
	}
}
