package policy

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/gate"
)

// unwatchable reports whether p's segments go by a tag that is not stored. The checks
// would take every decision for one of the rest, and miss a segment's violation.
func unwatchable(p *gate.Policy, privacy project.Privacy) bool {
	return p.Segments != nil && p.Guarantee.Status == gate.Certified && !privacy.Stores(p.Segments.Tag)
}

// CheckPrivacy returns a problem if a project's active policies could not be checked under some settings.
func (s *Service) CheckPrivacy(ctx context.Context, projectID uuid.UUID, privacy project.Privacy) error {
	governed, err := s.Governed(ctx, projectID)
	if err != nil {
		return err
	}
	for _, h := range governed {
		p, err := s.load(ctx, projectID, h.Active().PolicyID)
		if err != nil {
			return err
		}
		if unwatchable(p, privacy) {
			return problem.At("/privacy/tag_allowlist", "must keep %q, by which an active policy's segments are checked; retire it first (trimset policies retire %s)",
				p.Segments.Tag, p.PolicyID)
		}
	}
	return nil
}

// checkTag is the same for a policy that is to become active.
func (s *Service) checkTag(ctx context.Context, projectID uuid.UUID, p *gate.Policy) error {
	if p.Segments == nil {
		return nil
	}
	projects, err := project.List(ctx, s.DB)
	i := slices.IndexFunc(projects, func(other project.Project) bool { return other.ID == projectID })
	if err != nil || i < 0 {
		return err
	}
	view, err := projects[i].View(nil)
	if err == nil && unwatchable(p, view.Settings.Privacy) {
		return inadmissible(p, "its segments go by the tag %q, which is not stored, so they could not be checked. Add it to privacy.tag_allowlist.", p.Segments.Tag)
	}
	return err
}
