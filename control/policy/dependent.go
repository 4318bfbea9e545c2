package policy

import (
	"context"
	"slices"

	"github.com/google/uuid"
)

// A Dependent is a version whose sample had rows of a batch.
type Dependent struct {
	QuestionID, ModelServed string
	PolicyID                uuid.UUID
	Version                 int
	State                   State
	Suspended               bool
}

// RestingOn returns the policies that withdrawing a batch suspends.
func (s *Service) RestingOn(ctx context.Context, project, batch uuid.UUID) (found []Dependent, err error) {
	histories, err := s.histories(ctx, project)
	for _, h := range histories {
		for i, v := range h.Versions {
			if slices.Contains(v.Batches, batch) {
				found = append(found, Dependent{h.QuestionID, h.ModelServed, v.PolicyID, i + 1, v.State, len(v.SuspendedBy) > 0})
			}
		}
	}
	return found, err
}
