package policy

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/gate"
)

// Withdrawal is the kind of cause that no check gives: a batch that the policy rested on was taken back.
const Withdrawal drift.Kind = "withdrawal"

// maxSuspensions is how many a history remembers the times of.
const maxSuspensions = 100

// A Cause is the first report of its kind to suspend a guarantee, or a withdrawn batch.
type Cause struct {
	ReportID uuid.UUID  `json:"report_id"` // or the batch's id
	Kind     drift.Kind `json:"kind"`

	// Unsafe says of a probability_drift that the answers predicted too many errors when last checked.
	Unsafe bool `json:"unsafe,omitempty"`
	// Unreviewed says of a policy_violation that it rests on missing labels, so that reviews can lift it.
	Unreviewed bool `json:"unreviewed,omitempty"`
}

// A Suspension records a cause for a policy's history. It stays when the cause is lifted, and when its report expires.
type Suspension struct {
	ReportID uuid.UUID  `json:"report_id"` // or the batch's id
	Kind     drift.Kind `json:"kind"`
	Summary  string     `json:"summary"`
	At       time.Time  `json:"at"`
	LiftedAt *time.Time `json:"lifted_at"` // by new labels; a resume is among the events
}

// maxRecorded is how many suspensions a version's history keeps.
const maxRecorded = 20

func (v *Version) record(c Cause, summary string) {
	kept := v.Suspensions[max(0, len(v.Suspensions)+1-maxRecorded):]
	v.Suspensions = append(slices.Clone(kept), Suspension{ReportID: c.ReportID, Kind: c.Kind, Summary: summary, At: change.Now()})
}

func (v *Version) lift(c Cause) {
	v.SuspendedBy = slices.DeleteFunc(v.SuspendedBy, func(other Cause) bool { return other.Kind == c.Kind })
	if i := slices.IndexFunc(v.Suspensions, func(s Suspension) bool { return s.ReportID == c.ReportID }); i >= 0 {
		v.Suspensions[i].LiftedAt = new(change.Now())
	}
}

func causeOf(r *drift.Report) Cause {
	return Cause{
		ReportID: r.ID, Kind: r.Kind,
		Unsafe:     r.Kind == drift.ProbabilityDrift && r.Unsafe,
		Unreviewed: r.Kind == drift.PolicyViolation && !r.Unsafe,
	}
}

// stops reports whether the evidence is against automating, and not only against the guarantee.
func (c Cause) stops() bool {
	return c.Unsafe || c.Kind == drift.Calibration || c.Kind == Withdrawal || c.Kind == drift.PolicyViolation && !c.Unreviewed
}

// causes returns what suspends the version, or did when it was retired.
func (v *Version) causes() []Cause { return slices.Concat(v.SuspendedBy, v.RetiredUnder) }

// Cause returns the version's cause of a kind, or nil.
func (v *Version) Cause(kind drift.Kind) *Cause {
	for _, list := range [][]Cause{v.SuspendedBy, v.RetiredUnder} {
		if i := slices.IndexFunc(list, func(c Cause) bool { return c.Kind == kind }); i >= 0 {
			return &list[i]
		}
	}
	return nil
}

// Stops reports whether the version gives way to the default action, under a question's on_suspend.
func (v *Version) Stops(setting *gate.OnSuspend) bool {
	if setting != nil {
		return *setting == gate.OnSuspendDefault && len(v.SuspendedBy) > 0
	}
	return slices.ContainsFunc(v.SuspendedBy, Cause.stops)
}

func (h *History) noteSuspension() {
	h.Suspensions = append(h.Suspensions[max(0, len(h.Suspensions)+1-maxSuspensions):], change.Now())
}

// SuspendedAfter reports whether a guarantee of the group has been suspended since a time.
func (h *History) SuspendedAfter(t time.Time) bool {
	return len(h.Suspensions) > 0 && h.Suspensions[len(h.Suspensions)-1].After(t)
}

// Heed brings a policy's suspension into line with a report of a kind that
// suspends, and returns its version. It does nothing, and returns nil, if the
// policy was replaced or resumed while the check ran.
func (s *Service) Heed(ctx context.Context, a change.Actor, checked *drift.Active, r *drift.Report) (v *Version, err error) {
	p := checked.Policy
	_, err = s.amend(ctx, a, p, func(h *History, current *Version) (string, error) {
		v = nil
		if current.State != Active || !current.resumed().Equal(checked.Resumed) {
			return "", errMoot
		}
		v = current
		return h.heed(current, r)
	})
	return v, err
}

// heed returns the action for the audit log.
func (h *History) heed(v *Version, r *drift.Report) (action string, err error) {
	was, is := v.Cause(r.Kind), causeOf(r)
	switch {
	case !r.Judged(), was == nil && !r.Triggered:
		return "", errMoot
	case was == nil:
		v.SuspendedBy = append(v.SuspendedBy, is)
		v.record(is, r.Summary())
	case was.Unreviewed && !r.Triggered:
		v.lift(*was)
		return "policy.lift", nil
	case was.Unreviewed && !is.Unreviewed:
		*was = is
		v.record(is, r.Summary())
	case was.Unsafe != is.Unsafe:
		was.Unsafe = is.Unsafe
	default:
		return "", errMoot
	}
	if !r.Violated.To.IsZero() {
		h.Violation = &r.Violated
	}
	h.noteSuspension()
	return "policy.suspend", nil
}

// Withdraw suspends the project's policies that rested on a batch, whatever their state.
func (s *Service) Withdraw(ctx context.Context, a change.Actor, batch uuid.UUID, _ string) error {
	histories, failures := s.histories(ctx, a.Project)
	for _, h := range histories {
		if slices.ContainsFunc(h.Versions, func(v Version) bool { return slices.Contains(v.Batches, batch) }) {
			failures = errors.Join(failures, s.withdraw(ctx, a, h, batch))
		}
	}
	return failures
}

// withdraw announces only what it does to the active policy.
func (s *Service) withdraw(ctx context.Context, a change.Actor, h *History, batch uuid.UUID) error {
	var before, after *Version
	err := s.update(ctx, a.Project, h.QuestionID, h.ModelServed, func(h *History) error {
		before, after = nil, nil
		for i := range h.Versions {
			v, cause := &h.Versions[i], Cause{ReportID: batch, Kind: Withdrawal}
			switch {
			case !slices.Contains(v.Batches, batch), v.Cause(Withdrawal) != nil:
				continue
			case v.State == Retired:
				v.RetiredUnder = append(v.RetiredUnder, cause)
			case v.State == Active:
				before, after = new(*v), v
				h.noteSuspension()
				fallthrough
			default:
				v.SuspendedBy = append(v.SuspendedBy, cause)
			}
			v.record(cause, "A batch that it rested on was withdrawn.")
		}
		return nil
	})
	if err != nil || after == nil {
		return err
	}
	p, err := s.load(ctx, a.Project, after.PolicyID)
	if err == nil {
		_, err = s.announce(ctx, p, after, change.Change{Actor: a, Action: "policy.suspend", Before: *before, After: *after})
	}
	return err
}
