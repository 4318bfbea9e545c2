package decision

import (
	"context"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/store"
)

// Coverage says how many of a question's primary decisions have labels.
type Coverage struct {
	QuestionID string       `json:"question_id"`
	Paths      []store.Path `json:"paths"` // the busiest first
	Share      float64      `json:"share"` // of the decisions that were looked at; below 1, the counts are estimates
}

// Coverage counts over all the decisions of the question with the given name or id.
func (s *Service) Coverage(ctx context.Context, project uuid.UUID, ref string) (*Coverage, error) {
	found, err := s.Questions.Lookup(ctx, project, ref)
	if err != nil {
		return nil, err
	}

	paths, share, err := store.New(s.DB).Coverage(ctx, project, found.Question, found.Settings.LabelWaitDays(), found.Settings.Review.DeadlineDays)
	if err != nil {
		return nil, err
	}
	return &Coverage{QuestionID: found.Question.ID(), Paths: paths, Share: share}, nil
}
