package decision

import (
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/wire"
)

// Reviewed stores a reviewer's label as a human_review outcome. Of the outcomes
// with one outcomeID, only the first is kept.
func (s *Writer) Reviewed(ctx context.Context, by change.Actor, outcomeID string, decision uuid.UUID, label wire.Label, observedAt time.Time) error {
	o := outcome{id: outcomeID, decisionID: decision, label: label, source: "human_review", observedAt: observedAt, keyID: by.KeyID}
	known, err := s.lookUp(ctx, Sender{Actor: by}, []outcome{o})
	if err != nil {
		return err
	}
	switch ids, misfit := known.match(&o); {
	case misfit != nil:
		return problem.At("/label", "must be %s", expectation(misfit))
	case len(ids) == 0:
		return problem.NotFound.Errorf("this project has no decision %s", decision)
	case known.taken[o.id]:
		return nil
	}
	_, err = s.outcomes.of(by.Project).commit(ctx, []outcome{o}, func() {}, func(group []*commit[outcome]) error {
		return s.storeOutcomes(ctx, by.Project, group)
	})
	return err
}
