package review

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/proxy/apikey"
)

// A Hold says who has an item.
type Hold struct {
	Item, KeyID uuid.UUID
	Session     uuid.UUID // as given to Next; zero after a Claim
	Until       time.Time
}

func (c *claims) hold(id uuid.UUID) Hold {
	l := c.Held[id]
	return Hold{id, l.KeyID, l.Session, l.Until}
}

// A Backlog is the open items of a queue.
type Backlog struct {
	Waiting int    // held or not
	Held    []Hold // in the order of the queue
}

// Backlog returns that of a question, or with "" of all. A count of more than enough may be short.
func (s *Service) Backlog(ctx context.Context, project uuid.UUID, ref string, enough int) (b Backlog, err error) {
	q, err := s.queue(ctx, project, ref)
	if err != nil {
		return b, err
	}
	found, err := q.search(ctx, open, nil, enough+1)
	for _, item := range found {
		if State(item.State) == Claimed {
			b.Held = append(b.Held, q.claims.hold(item.ID))
		}
	}
	b.Waiting = len(found)
	return b, err
}

// Next returns the item that a session holds, or else leases it the first that is free.
// It returns nil if there is neither. A session tells apart the people who share a key.
func (s *Service) Next(ctx context.Context, a change.Actor, ref string, session uuid.UUID) (*Item, error) {
	q, err := s.queue(ctx, a.Project, ref)
	if err != nil {
		return nil, err
	}
	items, err := q.heldBy(ctx, a.KeyID, session)
	if err == nil && len(items) == 0 {
		items, err = s.claim(ctx, q, lease{KeyID: a.KeyID, Session: session}, 1)
	}
	if len(items) == 0 {
		return nil, err
	}
	return items[0], nil
}

func (q *queue) heldBy(ctx context.Context, key, session uuid.UUID) ([]*Item, error) {
	var ids []uuid.UUID
	for id, l := range q.claims.Held {
		if l.KeyID == key && l.Session == session {
			ids = append(ids, id)
		}
	}
	if ids == nil {
		return nil, nil
	}
	items, err := q.items(ctx, ids)
	return slices.DeleteFunc(items, func(i *Item) bool {
		return i.State != Claimed || !slices.Contains([]string{"", i.QuestionID, i.decision.FamilyID}, q.question)
	}), err
}

// MayFree reports whether r can end a hold that is someone else's.
func (r Reviewer) MayFree(h Hold) bool { return r.Scope == apikey.Admin || r.KeyID == h.KeyID }

// Free is Release for an item that someone else holds. With a lease in the handle, it ends no other.
func (s *Service) Free(ctx context.Context, r Reviewer, h Handle) (*Item, error) {
	var ended Hold
	item, err := s.giveBack(ctx, r.Actor, h, func(c *claims, _ time.Time) error {
		ended = c.hold(h.ID)
		if ended.KeyID != uuid.Nil && !r.MayFree(ended) {
			return problem.Forbidden.Errorf("only an admin key can free an item that another key holds")
		}
		return c.permit(change.Actor{KeyID: ended.KeyID}, h)
	})
	if err != nil || ended.KeyID == uuid.Nil {
		return item, err
	}
	heldBy := func(key any) any { return map[string]any{"held_by": key} }
	return item, s.Audit.Record(ctx, change.Change{Actor: r.Actor, Action: "review_item.free", Target: h.ID.String(), Before: heldBy(ended.KeyID), After: heldBy(nil)})
}
