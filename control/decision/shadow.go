package decision

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/shadow"
	"trimset.dev/trimset/sink/store"
)

// shadowDays is how far back a report looks unless it is told.
const shadowDays = 30

// Shadow compares a question's candidate with its primary model. from and to may be nil.
func (s *Service) Shadow(ctx context.Context, project uuid.UUID, ref string, from, to *time.Time) (*shadow.Report, error) {
	found, err := s.Questions.Find(ctx, project, ref)
	if err != nil {
		return nil, err
	}
	to = cmp.Or(to, new(time.Now()))
	return shadow.Compare(ctx, store.New(s.DB), project, found.Question, *cmp.Or(from, new(to.AddDate(0, 0, -shadowDays))), *to)
}
