package policy

import (
	"context"
	"errors"
	"fmt"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/internal/background"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/gate"
)

// A Recheck says whether a guarantee meets today's rules for samples and
// thresholds. A version that was stored without one has yet to be tried.
type Recheck string

// The results.
const (
	Sound   Recheck = "sound" // as every new version is
	Unsound Recheck = "unsound"
)

const unsoundWarning = "It was certified under earlier rules, and today's have not confirmed it. It gates as before, with no guarantee: compile again."

// unconfirmed reports whether a guarantee that the version's policy states must
// not be repeated. An active one is tried within moments of an upgrade.
func (v *Version) unconfirmed() bool {
	return v.Recheck == Unsound || v.Recheck == "" && v.State != Active
}

// SetRecheck records whether today's rules certify a policy that earlier ones did.
func (s *Service) SetRecheck(ctx context.Context, a change.Actor, p *gate.Policy, sound bool) error {
	_, err := s.amend(ctx, a, p, func(_ *History, v *Version) (string, error) {
		switch {
		case v.Recheck != "":
			return "", errMoot
		case sound:
			v.Recheck = Sound
			return "policy.recertify", nil
		}
		v.Recheck = Unsound
		return "policy.decertify", nil
	})
	return err
}

// recheckAll tries each active policy that was certified under earlier rules by today's.
func (s *Learner) recheckAll(ctx context.Context) error {
	return project.Each(ctx, s.DB, func(p *project.Project) error {
		governed, failures := s.Policies.Governed(ctx, p.ID)
		for _, h := range governed {
			if v := h.Active(); v.Recheck != "" || v.Baseline == nil {
				continue
			}
			if err := s.recheck(ctx, change.Actor{Project: p.ID, ProjectName: p.Name}, h); err != nil {
				failures = errors.Join(failures, fmt.Errorf("rechecking the policy of %s with %q: %w", h.QuestionID, h.ModelServed, err))
			}
		}
		return failures
	})
}

func (s *Learner) recheck(ctx context.Context, a change.Actor, h *History) error {
	view, err := s.Policies.Get(ctx, a.Project, h.Active().PolicyID)
	if err != nil || view.Policy.Guarantee.Status != gate.Certified {
		return err
	}
	sound, err := background.Run(func() (bool, error) { return s.recertifies(ctx, a, view.Policy) })
	if err != nil {
		return err
	}
	return s.Policies.SetRecheck(ctx, a, view.Policy, sound)
}

// recertifies draws the sample that p would have been given when it was made.
func (s *Learner) recertifies(ctx context.Context, a change.Actor, p *gate.Policy) (bool, error) {
	g, errGroup := s.group(ctx, a.Project, p.QuestionID, p.ModelServed)
	f, errFit := s.Fit(ctx, a.Project, *p.FitID)
	if err := errors.Join(errGroup, errFit); err != nil {
		return false, err
	}
	d := f.draw()
	d.At = p.CreatedAt
	items, err := s.load(ctx, g, d, nil)
	if errors.As(err, new(*sample.BiasError)) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return compile.Recertifies(ctx, tuning{group: g, sample: items, fit: f, target: *p.Target}.input(), p)
}
