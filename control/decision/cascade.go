package decision

import (
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// A cascade's figures go back for this long, and for at most so many answers.
const (
	cascadeDays       = 7
	maxCascadeAnswers = 100_000
)

// Stages sums up what a question's cascade has done lately.
func (s *Service) Stages(ctx context.Context, project uuid.UUID, q *wire.Question) (store.Stages, error) {
	return store.New(s.DB).Stages(ctx, store.Group{Project: project, Question: q}, time.Now().AddDate(0, 0, -cascadeDays), maxCascadeAnswers)
}
