package question

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/db"
)

// wordingsPerName keeps a key that is asked with ever new options from filling an index.
const wordingsPerName = 3

// A Brief is a line of an index.
type Brief struct {
	ID        string    `ch:"id"`
	Name      string    `ch:"name"` // the pinned one, or the key that it was last asked under
	Models    []string  `ch:"models"`
	FirstSeen time.Time `ch:"seen"`
}

// Index returns up to n questions whose key or id holds some text, those of the
// catalog first and then the newest. A family in the catalog stands for its members.
func (s *Service) Index(ctx context.Context, project uuid.UUID, text string, n int) (briefs []Brief, err error) {
	catalog, err := s.catalog(ctx, project)
	if err != nil {
		return nil, err
	}
	err = s.DB.Select(db.WithList(ctx, "known", slices.Collect(maps.Keys(catalog.Entries))), &briefs, `
		SELECT `+sample.GroupSQL+` AS id, argMax(question_name, first_seen) AS name,
			arraySort(groupUniqArray(10)(model_served)) AS models, toDateTime(min(first_seen), 'UTC') AS seen
		FROM question_sightings WHERE project_id = $1 AND (positionCaseInsensitiveUTF8(question_name, $2) > 0 OR id = $2)
		GROUP BY id ORDER BY id IN known DESC, seen DESC, id LIMIT $3 BY if(name = '', id, name) LIMIT $4`,
		project, text, wordingsPerName, n)
	if err != nil {
		return nil, fmt.Errorf("listing questions: %w", err)
	}
	for i, b := range briefs {
		if name := catalog.Entries[b.ID].Name; name != "" {
			briefs[i].Name = name
		}
	}
	return briefs, nil
}

// Names returns what to call each of some questions: its pinned name, or else a
// key that it was asked under, or else its id.
func (s *Service) Names(ctx context.Context, project uuid.UUID, ids []string) (map[string]string, error) {
	catalog, err := s.catalog(ctx, project)
	if err != nil {
		return nil, err
	}
	names, unpinned := map[string]string{}, []string(nil)
	for _, id := range ids {
		if names[id] = catalog.Entries[id].Name; names[id] == "" {
			names[id], unpinned = id, append(unpinned, id)
		}
	}
	if unpinned == nil {
		return names, nil
	}
	var asked []Brief
	err = s.DB.Select(ctx, &asked, `
		SELECT if(question_id IN $2, question_id, family_id) AS id, argMax(question_name, first_seen) AS name FROM question_sightings
		WHERE project_id = $1 AND (question_id IN $2 OR family_id IN $2) AND question_name != '' GROUP BY id`, project, unpinned)
	if err != nil {
		return nil, fmt.Errorf("reading the names of questions: %w", err)
	}
	for _, b := range asked {
		names[b.ID] = b.Name
	}
	return names, nil
}
