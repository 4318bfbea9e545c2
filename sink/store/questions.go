package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"trimset.dev/trimset/wire"
)

// Definitions returns the questions among ids that have been asked. It leaves out families, which have no row.
func (s *Store) Definitions(ctx context.Context, project uuid.UUID, ids ...string) (map[string]*wire.Question, error) {
	questions := make(map[string]*wire.Question, len(ids))
	if len(ids) == 0 {
		return questions, nil
	}
	var definition string
	err := s.eachRow(ctx,
		"SELECT definition FROM question_rows WHERE project_id = @project AND question_id IN ids LIMIT 1 BY question_id",
		params{"project": project, "ids": list[string](ids)}, []any{&definition}, func() error {
			q, err := wire.ParseQuestion([]byte(definition))
			if err == nil {
				questions[q.ID()] = q
			}
			return err
		})
	if err != nil {
		return nil, fmt.Errorf("reading definitions: %w", err)
	}
	return questions, nil
}

// DefinitionSizes returns the bytes in the definition of each of some questions that has been asked.
func (s *Store) DefinitionSizes(ctx context.Context, project uuid.UUID, ids []string) (map[string]uint64, error) {
	sizes := make(map[string]uint64, len(ids))
	var id string
	var size uint64
	err := s.eachRow(ctx, "SELECT question_id, length(definition) FROM question_rows WHERE project_id = @project AND question_id IN ids",
		params{"project": project, "ids": list[string](ids)}, []any{&id, &size}, func() error {
			sizes[id] = size
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("measuring definitions: %w", err)
	}
	return sizes, nil
}
