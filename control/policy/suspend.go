package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

// A Baseline is what the checks compare a compiled policy's traffic with.
type Baseline struct {
	Window gate.Window `json:"window"` // that it was tuned on
	ECE    float64     `json:"ece"`    // its fit's
}

// learned is the rest of a baseline, and too large to keep in a History.
type learned struct {
	Schema  string         `json:"schema"`
	Reading *drift.Reading `json:"reading"`
}

func learnedKey(project, id uuid.UUID) db.Key {
	return db.Key{Kind: "policy_sample", Project: project, ID: id.String()}
}

// A Cause is the first report of its kind to suspend a guarantee.
type Cause struct {
	ReportID uuid.UUID  `json:"report_id"`
	Kind     drift.Kind `json:"kind"`
}

func (v *Version) suspendedFor(kind drift.Kind) bool {
	return slices.ContainsFunc(v.SuspendedBy, func(c Cause) bool { return c.Kind == kind })
}

// watched describes an active, compiled version to the checks.
func (v *Version) watched(p *gate.Policy) *drift.Active {
	a := &drift.Active{Policy: p, Tuned: v.Baseline.Window, ECE: v.Baseline.ECE, Suspended: len(v.SuspendedBy) > 0}
	for _, e := range v.Events {
		switch {
		case e.To != Active:
		case *e.From == Active:
			a.Resumed = e.At
		default:
			a.Since = e.At
		}
	}
	return a
}

// Watched returns a group's active policy, or nil if there is none or it was
// written by hand, and so has no tuning window and no guarantee.
func (s *Service) Watched(ctx context.Context, project uuid.UUID, questionID, model string) (*drift.Active, error) {
	h, err := s.history(ctx, project, questionID, model)
	if err != nil {
		return nil, err
	}
	v := h.Active()
	if v == nil || v.Baseline == nil {
		return nil, nil
	}
	p, err := s.load(ctx, project, v.PolicyID)
	if err != nil {
		return nil, err
	}
	var l learned
	if err := s.read(ctx, learnedKey(project, v.PolicyID), &l); err != nil {
		return nil, fmt.Errorf("reading the sample of policy %s: %w", v.PolicyID, err)
	}
	a := v.watched(p)
	a.Learned = l.Reading
	return a, nil
}

// Governed returns the groups that have an active policy.
func (s *Service) Governed(ctx context.Context, project uuid.UUID) (groups []drift.GroupID, err error) {
	histories, err := s.histories(ctx, project)
	for _, h := range histories {
		if h.Active() != nil {
			groups = append(groups, drift.GroupID{QuestionID: h.QuestionID, Model: h.ModelServed})
		}
	}
	return groups, err
}

func (s *Service) histories(ctx context.Context, project uuid.UUID) ([]History, error) {
	docs, err := s.DB.List(ctx, HistoryKind, project)
	if err != nil {
		return nil, fmt.Errorf("listing policies: %w", err)
	}
	histories := make([]History, len(docs))
	for i, doc := range docs {
		if err := json.Unmarshal(doc.Body, &histories[i]); err != nil {
			return nil, fmt.Errorf("reading the policies of %s: %w", doc.ID, err)
		}
	}
	return histories, nil
}

var errMoot = errors.New("the report changes nothing")

// Suspend withdraws the guarantee of a policy on which a check has triggered.
// It does nothing if the policy was replaced or resumed while the check ran.
func (s *Service) Suspend(ctx context.Context, a change.Actor, checked *drift.Active, r *drift.Report) error {
	p := checked.Policy
	var before, after Version
	err := s.update(ctx, a.Project, p.QuestionID, p.ModelServed, func(h *History) error {
		v := h.Active()
		if v == nil || v.PolicyID != p.PolicyID || v.suspendedFor(r.Kind) || !v.watched(p).Resumed.Equal(checked.Resumed) {
			return errMoot
		}
		before = *v
		v.SuspendedBy = append(v.SuspendedBy, Cause{r.ID, r.Kind})
		after = *v
		return nil
	})
	if errors.Is(err, errMoot) {
		return nil
	}
	if err == nil {
		_, err = s.announce(ctx, p, &after, change.Change{Actor: a, Action: "policy.suspend", Before: before, After: after})
	}
	return err
}
