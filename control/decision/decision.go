// Package decision takes, reads and erases a project's decisions and outcomes. Reading
// gives the answers that the SQL views give, but in bounded steps: it finds the keys
// of some rows, fetches those, and looks up their reports and outcomes alone.
package decision

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/locate"
	"trimset.dev/trimset/wire"
)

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
	ReviewState    *string         `json:"review_state"`    // for the caller to fill in from package review
	RawState       json.RawMessage `json:"raw_state,omitempty"`
}

// Get returns a decision. If that has a raw state, the read is in the audit
// log before Get returns.
func (s *Service) Get(ctx context.Context, a change.Actor, id uuid.UUID) (*Detail, error) {
	t := tables{s.DB, a.Project}
	where, args := locate.Promptly(a.Project, id)
	found, err := t.decisions(ctx, everything, condition{where, args})
	if err == nil && len(found) == 0 {
		located, where, args := locate.ByID(ctx, a.Project, []uuid.UUID{id})
		found, err = t.decisions(located, everything, condition{where, args})
	}
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, problem.NotFound.Errorf("this project has no decision %s; one made through the proxy takes a second or two to appear", id)
	}
	d := found[0]
	detail := &Detail{Record: &d.Record}
	var outcomes errgroup.Group
	outcomes.Go(func() error { return t.attachOutcomes(ctx, found, maxHistory) })
	detail.RawState, err = t.rawState(ctx, d)
	if err := errors.Join(err, t.applyReports(ctx, found), outcomes.Wait()); err != nil {
		return nil, err
	}
	detail.Outcome = d.outcome()
	detail.OutcomeHistory = append([]*wire.Outcome{}, d.outcomes...)
	if detail.RawState != nil {
		if err := s.Audit.Record(ctx, change.Change{Actor: a, Action: "raw_state.read", Target: id.String()}); err != nil {
			return nil, err
		}
	}
	return detail, nil
}

// rawState returns the state of d's call, or nil.
func (t tables) rawState(ctx context.Context, d *stored) (json.RawMessage, error) {
	if d.RequestID == nil {
		return nil, nil
	}
	var state string
	err := t.db.QueryRow(ctx, `
		SELECT state FROM raw_states WHERE project_id = ? AND ts = fromUnixTimestamp64Micro(?) AND request_id = ? LIMIT 1`,
		t.project, d.TS.UnixMicro(), *d.RequestID).Scan(&state)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading a raw state: %w", err)
	}
	return json.RawMessage(state), nil
}
