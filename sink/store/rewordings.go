package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"
)

// A Rewording is a pinned name that live calls have since asked another question under.
type Rewording struct {
	Project uuid.UUID `ch:"project_id"`
	Name    string    `ch:"question_name"`
	Pinned  string    `ch:"pinned"` // the id of a question or a family
	Newest  string    `ch:"newest"` // the id of the last question to appear in live calls
}

// Rewordings returns up to 100 of each project. A wording that has only been imported or evaluated is none.
func (s *Store) Rewordings(ctx context.Context) (found []Rewording, err error) {
	err = s.db.Select(ctx, &found, `
		WITH pins AS (
			SELECT project_id, entry.1 AS pinned, JSONExtractString(entry.2, 'name') AS question_name FROM (
				SELECT project_id, arrayJoin(JSONExtractKeysAndValuesRaw(argMax(body, (version, bitNot(_block_number))), 'entries')) AS entry
				FROM documents WHERE kind = 'question_catalog' GROUP BY project_id)
			WHERE question_name != '')
		SELECT project_id, question_name, pinned, argMaxIf(question_id, (live_since, question_id), live AND NOT own) AS newest
		FROM (
			SELECT project_id, question_name, pinned, question_id, max(pinned = question_id OR pinned = family_id) AS own, min(first_seen) AS since,
				max(model_requested != 'import') AS live, minIf(first_seen, model_requested != 'import') AS live_since
			FROM question_sightings GLOBAL INNER JOIN pins USING (project_id, question_name)
			GROUP BY project_id, question_name, pinned, question_id)
		GROUP BY project_id, question_name, pinned
		HAVING newest != '' AND maxIf(live_since, live AND NOT own) > minIf(since, own)
		ORDER BY project_id, question_name LIMIT 100 BY project_id`)
	if err != nil {
		return nil, fmt.Errorf("looking for new wordings under pinned names: %w", err)
	}
	return found, nil
}
