package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"
)

// An ActionReport says what the application did about a decision. An empty member was not given.
type ActionReport struct {
	DecisionID             uuid.UUID
	Action, Source, Reason string
	PolicyVersion          uint32
	PolicyFingerprint      string
	Audit                  int8 // 1, 0, or -1 if it was not given
}

// AddReports stores reports, at most one for a decision. Each replaces any earlier one.
func (s *Store) AddReports(ctx context.Context, project uuid.UUID, reports []ActionReport) error {
	rows := make([][]any, len(reports))
	for i, r := range reports {
		rows[i] = []any{project, r.DecisionID, r.Action, r.Source, r.Reason, r.PolicyVersion, r.PolicyFingerprint, r.Audit}
	}
	const insert = "INSERT INTO action_rows (project_id, decision_id, action_taken, action_source, reason, policy_version, policy_fingerprint, audit)"
	if err := s.insertRows(ctx, insert, rows...); err != nil {
		return fmt.Errorf("storing action reports: %w", err)
	}
	return nil
}

// ApplyReports puts the last action report on each decision into its record.
func (s *Store) ApplyReports(ctx context.Context, project uuid.UUID, decisions []*Decision) error {
	if len(decisions) == 0 {
		return nil
	}
	ids := make(list[uuid.UUID], len(decisions))
	for i, d := range decisions {
		ids[i] = d.DecisionID
	}
	reports := map[uuid.UUID]*ActionReport{}
	var r ActionReport
	err := s.eachRow(ctx, `
		SELECT decision_id, action_taken, action_source, policy_fingerprint, policy_version, audit
		FROM action_rows FINAL WHERE project_id = @project AND decision_id IN ids`,
		params{"project": project, "ids": ids}, []any{&r.DecisionID, &r.Action, &r.Source, &r.PolicyFingerprint, &r.PolicyVersion, &r.Audit},
		func() error {
			reports[r.DecisionID] = new(r)
			return nil
		})
	if err != nil {
		return fmt.Errorf("reading action reports: %w", err)
	}
	for _, d := range decisions {
		r := reports[d.DecisionID]
		if r == nil {
			continue
		}
		d.ActionTaken, d.ActionSource = unlessZero(&r.Action), unlessZero(&r.Source)
		d.PolicyVersion = cmp.Or(unlessZero(&r.PolicyVersion), d.PolicyVersion)
		d.PolicyFingerprint = cmp.Or(unlessZero(&r.PolicyFingerprint), d.PolicyFingerprint)
		if r.Audit >= 0 {
			d.Audit = r.Audit == 1
		}
	}
	return nil
}
