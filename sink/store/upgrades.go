package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// An Upgrade is a new model that answers a question under a known name. The
// question is the first that it answered, or one that it took over.
type Upgrade struct {
	Project   uuid.UUID `ch:"project_id"`
	Requested string    `ch:"model_requested"`
	Served    string    `ch:"model_served"`
	Previous  string    `ch:"previous"`
	SameDay   uint64    `ch:"same_day"` // new models under that name on its day in UTC, itself included

	QuestionName string    `ch:"question_name"`
	QuestionID   string    `ch:"first_question"`
	FamilyID     string    `ch:"first_family"`
	Seen         time.Time `ch:"seen"` // when the model first answered it
}

// An UpgradeQuery bounds a search for upgrades.
type UpgradeQuery struct {
	After      time.Time // the models first answered
	PerDay     int       // the first so many under one name
	PerProject int       // the newest so many of those
	Questions  int       // the first so many of each
}

// Upgrades returns those of every project, the oldest first. Imports name no requested model.
func (s *Store) Upgrades(ctx context.Context, q UpgradeQuery) (upgrades []Upgrade, err error) {
	err = s.db.Select(ctx, &upgrades, `
		SELECT project_id, model_requested, model_served, previous, same_day, question_name, first_question, first_family, seen
		FROM (
			SELECT project_id, model_requested, model_served, question_name, min(first_seen) AS seen,
				argMin(question_id, (first_seen, question_id)) AS first_question, argMin(family_id, (first_seen, question_id)) AS first_family,
				min(seen) OVER (PARTITION BY project_id, model_requested, question_name) AS asked_since
			FROM question_sightings GROUP BY project_id, model_requested, model_served, question_name
		) AS questions
		INNER JOIN (
			SELECT * FROM (
				SELECT *, count() OVER (PARTITION BY project_id, model_requested, toDate(since)) AS same_day FROM (
					SELECT project_id, model_requested, model_served, min(first_seen) AS since,
						lagInFrame(model_served) OVER (PARTITION BY project_id, model_requested ORDER BY since, model_served) AS previous
					FROM question_sightings WHERE model_requested != 'import' GROUP BY project_id, model_requested, model_served
					QUALIFY previous != '')
				ORDER BY since, model_served LIMIT @per_day BY project_id, model_requested, toDate(since))
			WHERE since > fromUnixTimestamp64Micro(@after)
			ORDER BY since DESC LIMIT @per_project BY project_id
		) AS models USING (project_id, model_requested, model_served)
		WHERE asked_since <= since
		ORDER BY seen, question_name LIMIT @questions BY project_id, model_requested, model_served
		SETTINGS query_plan_join_swap_table = 0, query_plan_filter_push_down = 0`,
		params{"after": micros(q.After), "per_day": q.PerDay, "per_project": q.PerProject, "questions": q.Questions}.args()...)
	if err != nil {
		return nil, fmt.Errorf("looking for new models: %w", err)
	}
	return upgrades, nil
}

// SightingStamp returns a number that changes when a model first answers a question. It reads one narrow column.
func (s *Store) SightingStamp(ctx context.Context) (stamp uint64, err error) {
	if err := s.db.QueryRow(ctx, "SELECT sum(intHash64(toUnixTimestamp64Micro(first_seen))) FROM question_sightings").Scan(&stamp); err != nil {
		return 0, fmt.Errorf("looking for new sightings: %w", err)
	}
	return stamp, nil
}
