package alert

import (
	"context"
	"errors"
	"strings"

	"trimset.dev/trimset/sink/db"
)

// Differ reports whether Reconcile would change anything. It only reads.
func (s *Service) Differ(ctx context.Context, kind Kind, events []Event) (bool, error) {
	fresh, over, err := s.compare(ctx, kind, events)
	return len(fresh)+len(over) > 0, err
}

// Reconcile takes all the events of a kind that hold, in every project. It raises those
// that no unresolved alert tells of in the same words, and resolves the kind's other alerts.
func (s *Service) Reconcile(ctx context.Context, kind Kind, events []Event) error {
	fresh, over, failures := s.compare(ctx, kind, events)
	for _, e := range fresh {
		failures = errors.Join(failures, s.Raise(ctx, e))
	}
	for key := range over {
		failures = errors.Join(failures, s.resolveThread(ctx, key, 0))
	}
	return failures
}

func (s *Service) compare(ctx context.Context, kind Kind, events []Event) (fresh []Event, over map[db.Key]string, _ error) {
	docs, err := s.DB.All(ctx, threadKind)
	if err != nil {
		return nil, nil, err
	}
	over = map[db.Key]string{} // the summary of each unresolved alert, until its event is found
	for _, doc := range docs {
		if !strings.HasPrefix(doc.ID, string(kind)+"/") {
			continue
		}
		var t thread
		if err := doc.Decode(&t); err != nil {
			return nil, nil, err
		}
		if a := t.last(); a != nil && a.Status != Resolved {
			over[doc.Key] = a.Summary
		}
	}
	for _, e := range events {
		if over[e.key()] != oneLine(e.Summary) {
			fresh = append(fresh, e)
		}
		delete(over, e.key())
	}
	return fresh, over, nil
}
