package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// A project can have millions of questions, so every query here returns a bounded number of rows.

// shownAs is the id under which a sighting is listed: its family's, if that is known and the question itself is not.
const shownAs = `if(question_id NOT IN known AND family_id IN known, family_id, question_id)`

// NewestAskedAs returns the id of the last question to appear under a key, or "", and how many have. A known family stands for its members.
func (s *Store) NewestAskedAs(ctx context.Context, project uuid.UUID, known []string, key string) (id string, n uint64, err error) {
	return s.newestQuestion(db.WithList(ctx, "known", known), params{"project": project, "key": key, "family": ""})
}

// NewestMember returns the id of the last question of a family to appear, or "".
func (s *Store) NewestMember(ctx context.Context, project uuid.UUID, family string) (string, error) {
	id, _, err := s.newestQuestion(db.WithList[string](ctx, "known", nil), params{"project": project, "key": "", "family": family})
	return id, err
}

func (s *Store) newestQuestion(ctx context.Context, p params) (id string, n uint64, err error) {
	err = s.db.QueryRow(ctx, `
		SELECT argMax(id, (seen, id)), count() FROM (
			SELECT `+shownAs+` AS id, min(first_seen) AS seen FROM question_sightings
			WHERE project_id = @project AND (@key != '' AND question_name = @key OR @family != '' AND family_id = @family)
			GROUP BY id)`, p.args()...).Scan(&id, &n)
	if err != nil {
		return "", 0, fmt.Errorf("finding a question: %w", err)
	}
	return id, n, nil
}

// A SeenQuestion is a question or a family that has been asked.
type SeenQuestion struct {
	ID        string    `ch:"id"`
	FirstSeen time.Time `ch:"seen"`
	Name      string    `ch:"name"` // the key that it was last asked under
	Models    []string  `ch:"models"`
}

// ListQuestions returns the ID and FirstSeen of the n newest questions after a cursor, which
// may be nil. A known family stands for its members.
func (s *Store) ListQuestions(ctx context.Context, project uuid.UUID, known []string, after *Cursor, n int) (found []SeenQuestion, err error) {
	err = s.db.Select(db.WithList(ctx, "known", known), &found, `
		SELECT id, seen FROM (SELECT `+shownAs+` AS id, min(first_seen) AS seen FROM question_sightings WHERE project_id = $1 GROUP BY id)
		WHERE (toUnixTimestamp64Micro(seen), id) < ($2, $3)
		ORDER BY seen DESC, id DESC LIMIT $4`,
		project, after.orTop().Time.UnixMicro(), after.orTop().ID, n)
	if err != nil {
		return nil, fmt.Errorf("listing questions: %w", err)
	}
	return found, nil
}

// SearchQuestions returns up to n questions whose key holds some text or whose id is that text or among named: the known ones, then
// the newest. A known family stands for its members. One key has three at most, lest ever new options crowd out the rest.
func (s *Store) SearchQuestions(ctx context.Context, project uuid.UUID, known, named []string, text string, n int) (found []SeenQuestion, err error) {
	err = s.db.Select(db.WithList(db.WithList(ctx, "known", known), "named", named), &found, `
		SELECT `+shownAs+` AS id, argMax(question_name, first_seen) AS name,
			arraySort(groupUniqArray(10)(model_served)) AS models, toDateTime(min(first_seen), 'UTC') AS seen
		FROM question_sightings WHERE project_id = $1 AND (positionCaseInsensitiveUTF8(question_name, $2) > 0 OR id = $2 OR id IN named)
		GROUP BY id ORDER BY id IN known DESC, seen DESC, id LIMIT 3 BY if(name = '', id, name) LIMIT $3`,
		project, text, n)
	if err != nil {
		return nil, fmt.Errorf("searching questions: %w", err)
	}
	return found, nil
}

// QuestionKeys returns the ID and Name of those among some questions and families that were asked under a key.
func (s *Store) QuestionKeys(ctx context.Context, project uuid.UUID, ids []string) (found []SeenQuestion, err error) {
	err = s.db.Select(db.WithList(ctx, "ids", ids), &found, `
		SELECT if(question_id IN ids, question_id, family_id) AS id, argMax(question_name, first_seen) AS name FROM question_sightings
		WHERE project_id = ? AND (question_id IN ids OR family_id IN ids) AND question_name != '' GROUP BY id`, project)
	if err != nil {
		return nil, fmt.Errorf("reading the names of questions: %w", err)
	}
	return found, nil
}

// A Sighting is a model's first answer to a question.
type Sighting struct {
	Key                         string // the first that it was asked under
	ModelRequested, ModelServed string
	At                          time.Time
}

// Sightings returns, by id, the first 100 models that answered each question or family, oldest first.
func (s *Store) Sightings(ctx context.Context, project uuid.UUID, questions ...*wire.Question) (map[string][]Sighting, error) {
	var ids, families list[string]
	for _, q := range questions {
		if q.IsFamily() {
			families = append(families, q.ID())
		} else {
			ids = append(ids, q.ID())
		}
	}
	byID := map[string][]Sighting{}
	var id string
	var seen Sighting
	err := s.eachRow(ctx, `
		SELECT id, model_requested, model_served, min(first_seen) AS seen,
			argMinIf(question_name, (first_seen, question_name), question_name != '')
		FROM question_sightings ARRAY JOIN [question_id, family_id] AS id
		WHERE project_id = @project AND (question_id IN ids OR @any_family AND family_id IN families) AND (id IN ids OR id IN families)
		GROUP BY id, model_requested, model_served
		ORDER BY seen, model_requested, model_served LIMIT 100 BY id`,
		params{"project": project, "ids": ids, "families": families, "any_family": families != nil},
		[]any{&id, &seen.ModelRequested, &seen.ModelServed, &seen.At, &seen.Key}, func() error {
			byID[id] = append(byID[id], seen)
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("reading the models of questions: %w", err)
	}
	return byID, nil
}

// A Wording is a question under one key.
type Wording struct{ Key, QuestionID string }

// Neighbours are the ids of the questions that came before and after a wording, or "".
type Neighbours struct{ Previous, Next string }

// Neighbours returns those of each wording of some questions. It sorts only the wordings from the
// first of them to the last, which for a page of the list are few, and the nearest one on either side.
func (s *Store) Neighbours(ctx context.Context, project uuid.UUID, known, ids []string) (map[Wording]Neighbours, error) {
	found := map[Wording]Neighbours{}
	var w Wording
	var n Neighbours
	err := s.eachRow(db.WithList(ctx, "known", known), `
		WITH
			shown AS (SELECT question_name, first_seen, `+shownAs+` AS id FROM question_sightings WHERE project_id = @project AND question_name != ''),
			wanted AS (
				SELECT question_name, min(place) AS lowest, max(place) AS highest FROM (
					SELECT question_name, (min(first_seen), id) AS place FROM shown WHERE id IN @ids GROUP BY question_name, id)
				GROUP BY question_name),
			wordings AS (
				SELECT question_name, (min(first_seen), id) AS place FROM shown
				WHERE question_name IN (SELECT question_name FROM wanted)
				GROUP BY id, question_name),
			near AS (
				SELECT question_name, if(min(place) > any(highest), min(place), max(place)) AS nearest
				FROM wordings INNER JOIN wanted USING question_name
				GROUP BY question_name, multiIf(place < lowest, '<', place > highest, '>', place.2))
		SELECT question_name, question_id, lagInFrame(question_id) OVER w, leadInFrame(question_id) OVER w
		FROM (SELECT question_name, nearest.1 AS seen, nearest.2 AS question_id FROM near)
		WINDOW w AS (PARTITION BY question_name ORDER BY seen, question_id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)
		QUALIFY question_id IN @ids`,
		params{"project": project, "ids": ids}, []any{&w.Key, &w.QuestionID, &n.Previous, &n.Next}, func() error {
			found[w] = n
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("reading the earlier wordings of questions: %w", err)
	}
	return found, nil
}
