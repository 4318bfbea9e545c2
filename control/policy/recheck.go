package policy

import (
	"context"

	"trimset.dev/trimset/control/internal/change"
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
