package main

import (
	"context"
	"fmt"
	"time"
)

// measureRows counts the rows that ClickHouse confirms while the gateway is saturated.
func (s *stage) measureRows(ctx context.Context, o options) ([]line, error) {
	before, err := s.gateway.Drained(ctx)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	replies, err := s.saturate(ctx, connections, o.duration*time.Duration(o.rounds))
	if err != nil {
		return nil, err
	}
	after, err := s.gateway.Metrics(ctx)
	if err != nil {
		return nil, err
	}
	seconds := time.Since(start).Seconds()
	if _, err := s.checkRows(ctx, replies); err != nil {
		return nil, err
	}
	stored := float64(after.Spool.Stored-before.Spool.Stored) / seconds
	arrived := float64(replies*len(s.shape.questions)) / seconds
	return []line{{"Rows stored a second, saturated with " + s.shape.name, fmt.Sprintf("%.0f", stored), "150000", fmt.Sprintf("of %.0f that arrive", arrived)}}, nil
}

// checkRows waits for the spool to drain and returns the number of gated rows.
// It fails unless each answer of each reply became one. The gateway's own count
// settles how many of the calls that wrk hung up on were answered.
func (s *stage) checkRows(ctx context.Context, replies int) (int, error) {
	m, err := s.gateway.Drained(ctx)
	if err != nil {
		return 0, err
	}
	rows, err := s.gateway.Count(ctx, "verdict = 'SELECT:card_swallowed'")
	if err != nil {
		return 0, err
	}
	if calls := rows / len(s.shape.questions); calls < replies || calls > replies+s.abandoned || rows != m.Gated() {
		return 0, fmt.Errorf("%d replies and %d verdicts became %d gated rows", replies, m.Gated(), rows)
	}
	return rows, nil
}
