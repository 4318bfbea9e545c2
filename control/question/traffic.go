package question

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// traffic reads what a project's decisions say about its questions. There can
// be millions of those, so every query returns a bounded number of rows.
type traffic struct {
	db      *db.DB
	project uuid.UUID
}

// newest returns the id of the last question to appear with the given value in
// a column of the sightings, or "".
func (t traffic) newest(ctx context.Context, column, value string) (string, error) {
	var id string
	err := t.db.QueryRow(ctx, `
		SELECT argMax(question_id, (seen, question_id)) FROM (
			SELECT question_id, min(first_seen) AS seen FROM question_sightings
			WHERE project_id = ? AND `+column+` = ? GROUP BY question_id)`,
		t.project, value).Scan(&id)
	if err != nil {
		return "", fmt.Errorf("finding a question by %s: %w", column, err)
	}
	return id, nil
}

type listed struct {
	ID   string    `ch:"id"`
	Seen time.Time `ch:"seen"`
}

// list returns the questions after a position, and one more than the limit.
// A family is among them when its id is in families.
func (t traffic) list(ctx context.Context, families []string, r page.Request) ([]listed, error) {
	afterMicros, afterID := int64(math.MaxInt64), ""
	if r.After != nil {
		afterMicros, afterID = r.After.Time.UnixMicro(), r.After.ID
	}
	var rows []listed
	err := t.db.Select(ctx, &rows, `
		SELECT id, seen FROM (
			SELECT toString(question_id) AS id, min(first_seen) AS seen FROM question_sightings
			WHERE project_id = $1 GROUP BY question_id
			UNION ALL
			SELECT toString(family_id) AS id, min(first_seen) AS seen FROM question_sightings
			WHERE project_id = $1 AND family_id IN $2 GROUP BY family_id)
		WHERE (toUnixTimestamp64Micro(seen), id) < ($3, $4)
		ORDER BY seen DESC, id DESC LIMIT $5`,
		t.project, families, afterMicros, afterID, r.Limit+1)
	if err != nil {
		return nil, fmt.Errorf("listing questions: %w", err)
	}
	return rows, nil
}

// definitions returns the questions among ids that have been asked. It leaves
// out families, which have no row.
func (t traffic) definitions(ctx context.Context, ids ...string) (map[string]*wire.Question, error) {
	var rows []struct {
		Definition string `ch:"definition"`
	}
	err := t.db.Select(ctx, &rows, `
		SELECT definition FROM question_rows WHERE project_id = ? AND question_id IN ? LIMIT 1 BY question_id`,
		t.project, ids)
	if err != nil {
		return nil, fmt.Errorf("reading definitions: %w", err)
	}
	questions := make(map[string]*wire.Question, len(rows))
	for _, row := range rows {
		q, err := wire.ParseQuestion([]byte(row.Definition))
		if err != nil {
			return nil, fmt.Errorf("reading a stored definition: %w", err)
		}
		questions[q.ID()] = q
	}
	return questions, nil
}

type sighting struct {
	ID             string    `ch:"id"`
	Key            string    `ch:"asked_as"` // the first that it was asked under
	ModelRequested string    `ch:"model_requested"`
	ModelServed    string    `ch:"model_served"`
	Seen           time.Time `ch:"seen"`
}

// sightings returns, by question id, the first 100 models that answered each
// question, oldest first.
func (t traffic) sightings(ctx context.Context, questions ...*wire.Question) (map[string][]sighting, error) {
	idsByColumn := map[string][]string{}
	for _, q := range questions {
		column := "question_id"
		if q.IsFamily() {
			column = "family_id"
		}
		idsByColumn[column] = append(idsByColumn[column], q.ID())
	}
	byID := map[string][]sighting{}
	for column, ids := range idsByColumn {
		var rows []sighting
		err := t.db.Select(ctx, &rows, `
			SELECT `+column+` AS id, model_requested, model_served, min(first_seen) AS seen,
				argMinIf(question_name, (first_seen, question_name), question_name != '') AS asked_as
			FROM question_sightings WHERE project_id = ? AND `+column+` IN ?
			GROUP BY id, model_requested, model_served
			ORDER BY seen, model_requested, model_served LIMIT 100 BY id`,
			t.project, ids)
		if err != nil {
			return nil, fmt.Errorf("reading the models of questions: %w", err)
		}
		for _, row := range rows {
			byID[row.ID] = append(byID[row.ID], row)
		}
	}
	return byID, nil
}

func firstKey(sightings []sighting) string {
	for _, s := range sightings {
		if s.Key != "" {
			return s.Key
		}
	}
	return ""
}

// A wording is a question under one key.
type wording struct{ key, id string }

// neighbours are the ids of the questions that came before and after a wording.
type neighbours struct{ previous, next string }

// neighbours sorts only the wordings from the first of ids to the last, which
// for a page of the list are few, and the nearest one on either side.
func (t traffic) neighbours(ctx context.Context, ids []string) (map[wording]neighbours, error) {
	var rows []struct {
		Key      string `ch:"question_name"`
		ID       string `ch:"question_id"`
		Previous string `ch:"previous"`
		Next     string `ch:"next"`
	}
	err := t.db.Select(ctx, &rows, `
		WITH
			wanted AS (
				SELECT question_name, min((seen, question_id)) AS lowest, max((seen, question_id)) AS highest FROM (
					SELECT question_name, question_id, min(first_seen) AS seen FROM question_sightings
					WHERE project_id = $1 AND question_id IN $2 AND question_name != '' GROUP BY question_name, question_id)
				GROUP BY question_name),
			wordings AS (
				SELECT question_name, (min(first_seen), question_id) AS place FROM question_sightings
				WHERE project_id = $1 AND question_name IN (SELECT question_name FROM wanted)
				GROUP BY question_id, question_name),
			near AS (
				SELECT question_name, if(min(place) > any(highest), min(place), max(place)) AS nearest
				FROM wordings INNER JOIN wanted USING question_name
				GROUP BY question_name, multiIf(place < lowest, '<', place > highest, '>', place.2))
		SELECT question_name, question_id, lagInFrame(question_id) OVER w AS previous, leadInFrame(question_id) OVER w AS next
		FROM (SELECT question_name, nearest.1 AS seen, nearest.2 AS question_id FROM near)
		WINDOW w AS (PARTITION BY question_name ORDER BY seen, question_id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)
		QUALIFY question_id IN $2`,
		t.project, ids)
	if err != nil {
		return nil, fmt.Errorf("reading the earlier wordings of questions: %w", err)
	}
	found := make(map[wording]neighbours, len(rows))
	for _, row := range rows {
		found[wording{row.Key, row.ID}] = neighbours{row.Previous, row.Next}
	}
	return found, nil
}
