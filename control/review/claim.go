package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/strict"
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
	items := []*Item{}
	for len(items) < count {
		won, lost, err := s.lease(ctx, a, q, count-len(items))
		if err != nil {
			return nil, err
		}
		items = append(items, won...)
		if lost == 0 {
			break
		}
	}
	return items, s.reveal(ctx, a, items)
}

// lease takes up to n items. Some may be lost, because they were labelled or
// deleted between the search and the swap; their leases just run out.
func (s *Service) lease(ctx context.Context, a change.Actor, q *queue, n int) (won []*Item, lost int, err error) {
	ids, err := s.shortlist(ctx, q.project, q.question)
	if len(ids) == 0 {
		return nil, 0, err
	}
	var taken []uuid.UUID
	q.claims, err = s.amend(ctx, a.Project, func(c *claims, now time.Time) (err error) {
		taken, err = c.take(ids, n, lease{a.KeyID, now.Add(leaseTerm)})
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
