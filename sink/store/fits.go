package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
)

// FitKey returns the key of the document that holds a fit. It is written once.
func FitKey(project uuid.UUID, questionID string, fit uuid.UUID) db.Key {
	return db.Key{Kind: "fit", Project: project, ID: questionID + "/" + fit.String()}
}

// A FitQuery selects a project's fits. A zero member, but for Limit, selects all.
type FitQuery struct {
	Project               uuid.UUID
	ID, QuestionID, Model string

	// Before and BeforeID are the last fit of the page before.
	Before   time.Time
	BeforeID string
	Limit    int
}

// Fits returns the bodies of the documents that a query selects, the newest first.
func (s *Store) Fits(ctx context.Context, q FitQuery) (bodies []string, err error) {
	err = s.db.QueryRow(ctx, `
		SELECT groupArray(text) FROM (
			WITH (toUnixTimestamp64Micro(parseDateTime64BestEffortOrZero(JSONExtractString(text, 'fit', 'created_at'), 6, 'UTC')), right(id, 36)) AS position
			SELECT argMin(body, _block_number) AS text FROM documents
			WHERE kind = 'fit' AND project_id = @project AND startsWith(id, @question) AND endsWith(id, @id)
				AND (@model = '' OR JSONExtractString(body, 'fit', 'model_served') = @model)
			GROUP BY id HAVING @first_page OR position < (@before, @before_id)
			ORDER BY position DESC LIMIT @n)`,
		params{
			"project": q.Project, "id": q.ID, "question": q.QuestionID, "model": q.Model,
			"first_page": q.Before.IsZero(), "before": micros(q.Before), "before_id": q.BeforeID, "n": q.Limit,
		}.args()...).Scan(&bodies)
	if err != nil {
		return nil, fmt.Errorf("reading fits: %w", err)
	}
	return bodies, nil
}

// PurgeFits removes those written before a time, but for each group's newest and any that a policy uses.
func (s *Store) PurgeFits(ctx context.Context, before time.Time) error {
	_, err := s.db.Purge(ctx, "documents", `kind = 'fit' AND written_at < `+db.Instant(before)+`
		AND (project_id, right(id, 36)) NOT IN (
			SELECT project_id, JSONExtractString(body, 'fit_id') FROM documents WHERE kind = 'policy')
		AND (project_id, id) NOT IN (
			SELECT project_id, argMax(id, written_at) FROM documents WHERE kind = 'fit'
			GROUP BY project_id, JSONExtractString(body, 'fit', 'question_id'), JSONExtractString(body, 'fit', 'model_served'))`)
	return err
}
