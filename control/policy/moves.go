package policy

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/gate"
)

// number returns that of one of h's versions, or 0 for nil.
func (h *History) number(v *Version) int {
	if v == nil {
		return 0
	}
	return 1 + slices.IndexFunc(h.Versions, func(o Version) bool { return o.PolicyID == v.PolicyID })
}

// expectActive returns a problem if a request names an active version, or 0 for none, and that is no longer so.
func (h *History) expectActive(shown *int) error {
	switch active := h.number(h.Active()); {
	case shown == nil || *shown == active:
		return nil
	case active == 0:
		return problem.IllegalTransition.Errorf("nothing was done, because the active policy has changed: none is active now")
	default:
		return problem.IllegalTransition.Errorf("nothing was done, because the active policy has changed: it is v%d now", active)
	}
}

// expect returns a problem if a transition was asked for on the strength of something that has changed.
func (h *History) expect(v *Version, t Transition) error {
	unseen := func(c Cause) bool { return !slices.Contains(t.IfSuspendedBy, c.ReportID) }
	if t.IfSuspendedBy != nil && slices.ContainsFunc(v.SuspendedBy, unseen) {
		return problem.IllegalTransition.Errorf("nothing was done, because the policy has been suspended for another reason meanwhile")
	}
	return h.expectActive(t.IfActive)
}

// Moves says which changes around a policy are open, as far as that is known without trying it on recent labels.
type Moves struct {
	NoActivation string // why a policy that has yet to be active cannot become so
	Resume       bool
	RollBackTo   int    // the version that a rollback would activate, or 0 if none can
	NoRollback   string // why not, if there is an earlier version
}

// Moves returns those of a stored policy.
func (s *Service) Moves(ctx context.Context, project uuid.UUID, p *gate.Policy) (m Moves, err error) {
	h, err := s.History(ctx, project, p.QuestionID, p.ModelServed)
	if err != nil {
		return m, err
	}
	v, err := h.version(p.PolicyID)
	if err != nil {
		return m, err
	}
	m.Resume = v.State == Active && v.resumable() == nil
	earlier, _, none := h.earlier()
	switch {
	case v.State == Draft || v.State == Proposed || v.State == Approved:
		m.NoActivation, err = s.obstacle(ctx, project, h, v)
	case none == nil && (v.State == Active || h.Active() == nil && earlier == v):
		m.NoRollback, err = s.obstacle(ctx, project, h, earlier)
		if m.NoRollback == "" {
			m.RollBackTo = h.number(earlier)
		}
	}
	return m, err
}

// obstacle returns why a version cannot be made active, or "".
func (s *Service) obstacle(ctx context.Context, project uuid.UUID, h *History, v *Version) (string, error) {
	found, errFind := s.Questions.Find(ctx, project, h.QuestionID)
	p, errLoad := s.load(ctx, project, v.PolicyID)
	err := errors.Join(errFind, errLoad)
	if err == nil {
		err = s.barred(ctx, project, found, h, p)
	}
	if problem.IllegalTransition.Is(err) {
		return err.Error(), nil
	}
	return "", err
}

// A Place tells a policy from all others in the words that people use.
type Place struct {
	QuestionID, Model string
	Version           int
}

// Places returns that of each of a project's policies.
func (s *Service) Places(ctx context.Context, project uuid.UUID) (map[uuid.UUID]Place, error) {
	histories, err := s.histories(ctx, project)
	places := map[uuid.UUID]Place{}
	for _, h := range histories {
		for i, v := range h.Versions {
			places[v.PolicyID] = Place{h.QuestionID, h.ModelServed, i + 1}
		}
	}
	return places, err
}
