package review

import (
	"context"
	"fmt"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/sink/db"
)

const (
	// maxStateBytes is the largest raw state that an item shows.
	maxStateBytes = 1 << 20
	// auditWriters is how many entries one reply adds to the audit log at a time.
	auditWriters = 4
)

// ofItems ends a query on the raw states of some items. It takes the project,
// and the context from withCalls.
const ofItems = ` FROM raw_states
	WHERE project_id = ? AND toDateTime(ts) IN (SELECT toDateTime(value) FROM seconds) AND request_id IN requests`

func withCalls(ctx context.Context, items []*Item) context.Context {
	var seconds []uint32
	var requests []uuid.UUID
	for _, item := range items {
		if item.request != uuid.Nil {
			seconds, requests = append(seconds, uint32(item.ts.Unix())), append(requests, item.request)
		}
	}
	return db.WithList(db.WithList(ctx, "seconds", seconds), "requests", requests)
}

func (s *Service) hasRawStates(ctx context.Context, project uuid.UUID, items []*Item) (stored bool, err error) {
	if err := s.DB.QueryRow(withCalls(ctx, items), "SELECT toBool(count())"+ofItems, project).Scan(&stored); err != nil {
		return false, fmt.Errorf("looking for raw states: %w", err)
	}
	return stored, nil
}

// reveal gives items their raw states, each once its read is in the audit log.
func (s *Service) reveal(ctx context.Context, a change.Actor, items []*Item) error {
	if len(items) == 0 {
		return nil
	}
	var states map[uuid.UUID]string
	err := s.DB.QueryRow(withCalls(ctx, items), `
		SELECT mapFromArrays(groupArray(request_id), groupArray(state))`+ofItems+" AND length(state) <= ?", a.Project, maxStateBytes).Scan(&states)
	if err != nil {
		return fmt.Errorf("reading raw states: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(auditWriters)
	for _, item := range items {
		if state, ok := states[item.request]; ok {
			group.Go(func() error {
				err := s.Audit.Record(ctx, change.Change{Actor: a, Action: "raw_state.read", Target: item.DecisionID.String()})
				if err == nil {
					item.RawState = json.RawMessage(state)
				}
				return err
			})
		}
	}
	return group.Wait()
}
