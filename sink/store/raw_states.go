package store

import (
	"context"
	"fmt"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
)

// ofCalls holds for the raw states that callsOf names.
const ofCalls = "project_id = @project AND toDateTime(ts) IN @seconds AND request_id IN @requests"

func callsOf(project uuid.UUID, decisions []*Decision) params {
	var seconds []int64
	var requests []uuid.UUID
	for _, d := range decisions {
		if d.RequestID != nil {
			seconds, requests = append(seconds, d.TS.Unix()), append(requests, *d.RequestID)
		}
	}
	return params{"project": project, "seconds": seconds, "requests": requests}
}

// RawStates returns the state of each decision's call, or nil if that has none of up to maxBytes.
func (s *Store) RawStates(ctx context.Context, project uuid.UUID, decisions []*Decision, maxBytes int) ([]json.RawMessage, error) {
	byCall := map[uuid.UUID]json.RawMessage{}
	var request uuid.UUID
	var state string
	p := callsOf(project, decisions)
	p["max_bytes"] = maxBytes
	err := s.eachRow(ctx, "SELECT request_id, state FROM raw_states WHERE "+ofCalls+" AND length(state) <= @max_bytes",
		p, []any{&request, &state}, func() error {
			byCall[request] = json.RawMessage(state)
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("reading raw states: %w", err)
	}
	states := make([]json.RawMessage, len(decisions))
	for i, d := range decisions {
		states[i] = byCall[d.values.request]
	}
	return states, nil
}

// RawStateSizes returns the bytes in the state of each decision's call, or 0 if that has none.
func (s *Store) RawStateSizes(ctx context.Context, project uuid.UUID, decisions []*Decision) ([]uint64, error) {
	var byCall map[uuid.UUID]uint64
	err := s.db.QueryRow(ctx, "SELECT mapFromArrays(groupArray(request_id), groupArray(length(state))) FROM raw_states WHERE "+ofCalls,
		callsOf(project, decisions).args()...).Scan(&byCall)
	if err != nil {
		return nil, fmt.Errorf("measuring raw states: %w", err)
	}
	sizes := make([]uint64, len(decisions))
	for i, d := range decisions {
		sizes[i] = byCall[d.values.request]
	}
	return sizes, nil
}
