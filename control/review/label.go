package review

import (
	"context"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	// maxLabels bounds an item's label with its corrections.
	maxLabels = 100
	// maxTaken is how many outcome ids in a row a label tries.
	maxTaken = 10
)

// A Reviewer is a key that labels.
type Reviewer struct {
	change.Actor
	Scope apikey.Scope
}

// Label stores an item's label as an outcome, or corrects the one that it has,
// and returns the item. Repeating its label is harmless.
func (s *Service) Label(ctx context.Context, r Reviewer, h Handle, label wire.Label) (*Item, error) {
	if label.IsZero() {
		return nil, problem.At("/label", "is required")
	}
	q, err := s.queue(ctx, r.Project, "")
	if err != nil {
		return nil, err
	}
	item, err := q.item(ctx, h.ID)
	if err != nil || item.Label == label {
		return item, err
	}
	if err := q.permitLabel(r, h, item); err != nil {
		return nil, err
	}
	item, err = s.addLabel(ctx, r, q, item, label)
	if err != nil {
		return nil, err
	}
	s.forget(ctx, q, h.ID)
	if item.Label != label {
		return nil, item.finished()
	}
	return item, nil
}

func (q *queue) permitLabel(r Reviewer, h Handle, item *Item) error {
	switch {
	case item.State == Labeled && h.LeaseUntil == nil:
		return item.CorrectableBy(r)
	case item.finished() != nil:
		// Under a lease the reviewer took the item for open, and has not seen its label.
		return item.finished()
	}
	return q.claims.permit(r.Actor, h)
}

// CorrectableBy returns the problem with r giving a labelled item another label, or nil.
func (i *Item) CorrectableBy(r Reviewer) error {
	switch {
	case i.State != Labeled:
		return problem.IllegalTransition.Errorf("this item has no label to correct")
	case i.stored.Reviewer != r.KeyID && r.Scope != apikey.Admin:
		return problem.IllegalTransition.Errorf("this item already has the label %.200s; only the key that gave it, or an admin key, can correct it", i.Label.JSON())
	case i.stored.Overtaken:
		return problem.IllegalTransition.Errorf("a later outcome has replaced this item's label; only another outcome can correct that")
	case i.stored.Reviews >= maxLabels:
		return problem.IllegalTransition.Errorf("an item can be labelled %d times; only an outcome can correct it now", maxLabels)
	}
	return nil
}

// addLabel stores a label under the item's next outcome id, and returns the item
// as it then is. Of two labels at once, which get one id, only one is kept.
func (s *Service) addLabel(ctx context.Context, r Reviewer, q *queue, item *Item, label wire.Label) (*Item, error) {
	// A correction must be the later one, whatever the gateways' clocks say.
	at := change.Now()
	if !at.After(item.stored.ReviewedAt) {
		at = item.stored.ReviewedAt.Add(time.Microsecond)
	}
	// An id may be taken by an outcome that is no label of the item, such as one that has ceased to fit.
	for n := range uint64(maxTaken) {
		if err := s.Ingest.Reviewed(ctx, r.Actor, store.ReviewOutcomeID(item.ID, item.stored.Reviews+1+n), item.ID, label, at); err != nil {
			return nil, err
		}
		after, err := q.item(ctx, item.ID)
		if err != nil || after.stored.Reviews > item.stored.Reviews {
			return after, err
		}
	}
	return nil, problem.IllegalTransition.Errorf("other outcomes have the ids that this item's label needs, such as %s", store.ReviewOutcomeID(item.ID, item.stored.Reviews+1))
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
