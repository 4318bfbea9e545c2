package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"
)

// A VaryingQuery asks for the families that one name has been asked with so many lists of.
type VaryingQuery struct {
	Project    uuid.UUID // or zero for all
	Lists      int
	MaxEntries int // a project whose catalog has so many is passed over
}

// A VaryingQuestion is a family that is not in its project's catalog, nor any list of it under that name.
type VaryingQuestion struct {
	Project  uuid.UUID `ch:"project_id"`
	FamilyID string    `ch:"family_id"`
}

// VaryingQuestions returns up to 20 of a project.
func (s *Store) VaryingQuestions(ctx context.Context, q VaryingQuery) (found []VaryingQuestion, err error) {
	err = s.db.Select(ctx, &found, `
		WITH catalogs AS (
				SELECT project_id, JSONExtractKeys(argMax(body, (version, bitNot(_block_number))), 'entries') AS ids
				FROM documents WHERE kind = 'question_catalog' GROUP BY project_id),
			known AS (SELECT project_id, arrayJoin(ids) FROM catalogs)
		SELECT DISTINCT project_id, family_id FROM question_sightings
		WHERE (empty(toUUID(@project)) OR project_id = @project) AND family_id != '' AND question_name != ''
			AND (project_id, family_id) GLOBAL NOT IN known
			AND project_id GLOBAL NOT IN (SELECT project_id FROM catalogs WHERE length(ids) >= @max_entries)
		GROUP BY project_id, family_id, question_name
		HAVING uniqUpTo(@lists)(question_id) >= @lists AND NOT max((project_id, question_id) GLOBAL IN known)
		LIMIT 20 BY project_id`,
		params{"project": q.Project, "lists": q.Lists, "max_entries": q.MaxEntries}.args()...)
	if err != nil {
		return nil, fmt.Errorf("looking for questions whose options vary: %w", err)
	}
	return found, nil
}
