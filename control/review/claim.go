package review

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/sink/db"
)

const (
	// maxCount is the most items in a claim.
	maxCount = 50
	// searchTimeout ends a search that its callers may all have left.
	searchTimeout = 30 * time.Second
)

// A Request asks for items to review.
type Request struct {
	Question string `json:"question,omitempty"` // as in a Filter
	Count    *int   `json:"count,omitempty"`    // 1 if nil
}

// Claim leases the first items that nobody holds, and returns them with their
// raw states. It returns fewer than were asked for only when there are no more.
func (s *Service) Claim(ctx context.Context, a change.Actor, r Request) ([]*Item, error) {
	count := *cmp.Or(r.Count, new(1))
	if err := strict.Range("/count", count, 1, maxCount); err != nil {
		return nil, err
	}
	q, err := s.queue(ctx, a.Project, r.Question)
	if err != nil {
		return nil, err
	}
	items, err := s.claim(ctx, q, lease{KeyID: a.KeyID}, count)
	if err != nil {
		return nil, err
	}
	return items, s.reveal(ctx, a, items)
}

func (s *Service) claim(ctx context.Context, q *queue, holder lease, count int) ([]*Item, error) {
	items := []*Item{}
	for len(items) < count {
		won, lost, err := s.lease(ctx, holder, q, count-len(items))
		if err != nil {
			return nil, err
		}
		items = append(items, won...)
		if lost == 0 {
			break
		}
	}
	return items, nil
}

// lease takes up to n items. Some may be lost, because they were labelled or
// deleted between the search and the swap; their leases just run out.
func (s *Service) lease(ctx context.Context, holder lease, q *queue, n int) (won []*Item, lost int, err error) {
	ids, err := s.shortlist(ctx, q.project, q.question)
	if len(ids) == 0 {
		return nil, 0, err
	}
	var taken []uuid.UUID
	q.claims, err = s.amend(ctx, q.project, func(c *claims, now time.Time) (err error) {
		holder.Until = now.Add(leaseTerm)
		taken, err = c.take(ids, n, holder)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	won, err = q.items(ctx, taken)
	won = slices.DeleteFunc(won, func(item *Item) bool { return item.State != Claimed })
	return won, len(taken) - len(won), err
}

// shortlist returns the first open items, so many that others cannot hold them
// all. Callers share a search, but only one that began after they came, so each
// sees all that was stored before its call.
func (s *Service) shortlist(ctx context.Context, project uuid.UUID, questionID string) ([]uuid.UUID, error) {
	type result struct {
		began time.Time
		ids   []uuid.UUID
	}
	search := func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), searchTimeout)
		defer cancel()
		began := time.Now()
		q, err := s.queue(ctx, project, "")
		if err != nil {
			return nil, err
		}
		q.question = questionID
		found, err := q.search(ctx, open, nil, maxHeld+maxCount)
		return result{began, idsOf(found)}, err
	}
	for came := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case done := <-s.searches.DoChan(project.String()+questionID, search):
			if done.Err != nil {
				return nil, done.Err
			}
			if r := done.Val.(result); !r.began.Before(came) {
				return r.ids, nil
			}
		}
	}
}

const (
	leaseTerm = 15 * time.Minute
	skipTerm  = day
	// maxHeld and maxSkipped bound a project's claims, which every change rewrites.
	maxHeld    = 2000
	maxSkipped = 1000
)

// claims is all that is stored of a project's queue. It is one document, so
// that one swap gives a reviewer many items and no two swaps give the same.
type claims struct {
	Schema  string                  `json:"schema"`
	Held    map[uuid.UUID]lease     `json:"held"`
	Skipped map[uuid.UUID]time.Time `json:"skipped"` // until when each stays at the back
}

type lease struct {
	KeyID   uuid.UUID `json:"key_id"`
	Session uuid.UUID `json:"session,omitzero"`
	Until   time.Time `json:"until"`
}

func claimsKey(project uuid.UUID) db.Key { return db.Key{Kind: "review_claims", Project: project} }

func (c *claims) expire(now time.Time) {
	maps.DeleteFunc(c.Held, func(_ uuid.UUID, l lease) bool { return !now.Before(l.Until) })
	maps.DeleteFunc(c.Skipped, func(_ uuid.UUID, until time.Time) bool { return !now.Before(until) })
}

// take leases up to n of ids, the first that nobody holds.
func (c *claims) take(ids []uuid.UUID, n int, l lease) (taken []uuid.UUID, err error) {
	for _, id := range ids {
		if _, held := c.Held[id]; !held && len(taken) < n {
			c.Held[id], taken = l, append(taken, id)
		}
	}
	if len(c.Held) > maxHeld {
		return nil, problem.IllegalTransition.Errorf("a project's reviewers can hold %d items at once; label or release some first", maxHeld)
	}
	return taken, nil
}

// skip forgets the oldest skip when there are too many.
func (c *claims) skip(id uuid.UUID, now time.Time) {
	c.Skipped[id] = now.Add(skipTerm)
	if len(c.Skipped) > maxSkipped {
		delete(c.Skipped, slices.MinFunc(slices.Collect(maps.Keys(c.Skipped)), func(a, b uuid.UUID) int { return c.Skipped[a].Compare(c.Skipped[b]) }))
	}
}

// permit returns a problem if someone other than a holds the item.
func (c *claims) permit(a change.Actor, h Handle) error {
	l, held := c.Held[h.ID]
	if held && (l.KeyID != a.KeyID || h.LeaseUntil != nil && !h.LeaseUntil.Equal(l.Until)) {
		return problem.IllegalTransition.Errorf("another reviewer holds this item until %s", l.Until.Format(time.RFC3339))
	}
	return nil
}

// amend lets edit change the claims that are in force, and returns the result.
// edit may run several times. A gateway's own calls go one at a time, so that only
// gateways race for the swap.
func (s *Service) amend(ctx context.Context, project uuid.UUID, edit func(c *claims, now time.Time) error) (claims, error) {
	stored, _ := s.locks.LoadOrStore(project, semaphore.NewWeighted(1))
	lock := stored.(*semaphore.Weighted)
	if err := lock.Acquire(ctx, 1); err != nil {
		return claims{}, err
	}
	defer lock.Release(1)
	return db.Update(ctx, s.DB, claimsKey(project), func(c *claims, exists bool) error {
		if !exists {
			*c = claims{Schema: "review_claims/1", Held: map[uuid.UUID]lease{}, Skipped: map[uuid.UUID]time.Time{}}
		}
		now := change.Now()
		c.expire(now)
		return edit(c, now)
	})
}
