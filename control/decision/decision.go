// Package decision takes, reads and erases a project's decisions and outcomes. Reading
// gives the answers that the SQL views give, but in bounded steps: it finds the keys
// of some rows, fetches those, and looks up their reports and outcomes alone.
package decision

import (
	"context"
	"math"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// maxHistory bounds the outcomes that are shown with a decision.
const maxHistory = 1000

// A Service reads decisions.
type Service struct {
	DB        *db.DB
	Questions *question.Service
	Audit     *project.AuditLog
}

// A Detail is all that is known of a decision.
type Detail struct {
	Record         *wire.Record    `json:"record"`
	Outcome        *wire.Outcome   `json:"outcome"`
	OutcomeHistory []*wire.Outcome `json:"outcome_history"` // by precedence, the current one first
	OutcomeKeys    []uuid.UUID     `json:"outcome_key_ids"` // that sent each of those
	ReviewState    *string         `json:"review_state"`    // for the caller to fill in from package review
	RawState       json.RawMessage `json:"raw_state,omitempty"`
}

// Get returns a decision, and its raw state if that is asked for. The read of
// one is in the audit log before Get returns.
func (s *Service) Get(ctx context.Context, a change.Actor, id uuid.UUID, rawState bool) (*Detail, error) {
	tables := store.New(s.DB)
	found, err := tables.Decisions(ctx, a.Project, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, problem.NotFound.Errorf("this project has no decision %s; one made through the proxy takes a second or two to appear", id)
	}
	found = found[:1]
	detail := &Detail{Record: &found[0].Record, OutcomeHistory: []*wire.Outcome{}, OutcomeKeys: []uuid.UUID{}}
	var reads errgroup.Group
	reads.Go(func() error {
		if !rawState {
			return nil
		}
		states, err := tables.RawStates(ctx, a.Project, found, math.MaxInt)
		if err == nil {
			detail.RawState = states[0]
		}
		return err
	})
	reads.Go(func() error { return tables.ApplyReports(ctx, a.Project, found) })
	reads.Go(func() error {
		outcomes, keys, err := tables.OutcomeHistory(ctx, a.Project, found[0], maxHistory)
		if len(outcomes) > 0 {
			detail.Outcome, detail.OutcomeHistory, detail.OutcomeKeys = outcomes[0], outcomes, keys
		}
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	if detail.RawState != nil {
		if err := s.Audit.Record(ctx, change.Change{Actor: a, Action: "raw_state.read", Target: id.String()}); err != nil {
			return nil, err
		}
	}
	return detail, nil
}
