package review

import (
	"context"

	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/sink/store"
)

const (
	// maxStateBytes is the largest raw state that an item shows.
	maxStateBytes = 1 << 20
	// auditWriters is how many entries one reply adds to the audit log at a time.
	auditWriters = 4
)

func decisionsOf(items []*Item) []*store.Decision {
	decisions := make([]*store.Decision, len(items))
	for i, item := range items {
		decisions[i] = item.decision
	}
	return decisions
}

// reveal gives items their raw states, each once its read is in the audit log.
func (s *Service) reveal(ctx context.Context, a change.Actor, items []*Item) error {
	if len(items) == 0 {
		return nil
	}
	states, err := store.New(s.DB).RawStates(ctx, a.Project, decisionsOf(items), maxStateBytes)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(auditWriters)
	for i, item := range items {
		if states[i] != nil {
			group.Go(func() error {
				err := s.Audit.Record(ctx, change.Change{Actor: a, Action: "raw_state.read", Target: item.DecisionID.String()})
				if err == nil {
					item.RawState = states[i]
				}
				return err
			})
		}
	}
	return group.Wait()
}
