package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"
)

// ModelsLike returns up to 100 models that have answered a question or a family, or with "" any question.
// The one with the given name comes first, if there is one. Shadow answers are read only if no other has it.
func (s *Store) ModelsLike(ctx context.Context, project uuid.UUID, question, name string) (models []string, err error) {
	const theirs = ` WHERE project_id = @project AND (@question = '' OR question_id = @question OR family_id = @question)`
	const sighted = `SELECT DISTINCT toString(model_served) AS model FROM question_sightings` + theirs
	const shadows = `SELECT DISTINCT toString(model_served) AS model FROM decision_rows` + theirs + ` AND notEmpty(shadow_of)`
	for _, from := range []string{sighted, sighted + " UNION DISTINCT " + shadows} {
		err = s.db.QueryRow(ctx, `SELECT groupArray(model) FROM (SELECT model FROM (`+from+`) ORDER BY model != @name, model LIMIT 100)`,
			params{"project": project, "question": question, "name": name}.args()...).Scan(&models)
		if err != nil {
			return nil, fmt.Errorf("listing the models that have answered: %w", err)
		}
		if len(models) > 0 && models[0] == name {
			break
		}
	}
	return models, nil
}
