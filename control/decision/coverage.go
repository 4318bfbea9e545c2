package decision

import (
	"context"
	"fmt"

	"github.com/google/uuid"
)

// maxPaths bounds a Coverage, since a family may select any number of options.
const maxPaths = 1000

// Coverage says how many of a question's primary decisions have labels.
type Coverage struct {
	QuestionID string `json:"question_id"`
	Paths      []Path `json:"paths"` // the busiest first
}

// A Path is the decisions of one model that led to one action.
type Path struct {
	ModelServed      string   `ch:"model_served"       json:"model_served"`
	Action           *string  `ch:"action"             json:"action"` // as in a Filter
	Decisions        uint64   `ch:"decisions"          json:"decisions"`
	Matured          uint64   `ch:"matured"            json:"matured"` // old enough for a label to have come
	Labeled          uint64   `ch:"labeled"            json:"labeled"`
	AuditedLabeled   uint64   `ch:"audited_labeled"    json:"audited_labeled"`
	MedianDelayHours *float64 `ch:"median_delay_hours" json:"median_delay_hours"`
}

// Coverage counts over all the decisions of the question with the given name or id.
func (s *Service) Coverage(ctx context.Context, project uuid.UUID, ref string) (*Coverage, error) {
	found, err := s.Questions.Find(ctx, project, ref)
	if err != nil {
		return nil, err
	}
	settings, err := found.Entry.Settings(found.Question)
	if err != nil {
		return nil, err
	}
	wait := settings.LabelHorizonDays
	if rule := settings.DefaultRule; rule != nil {
		wait = max(wait, rule.AfterDays)
	}
	const path = "toString(model_served) AS model_served, CAST(coalesce(action_taken, verdict), 'Nullable(String)') AS action"
	asked := "project_id = $1 AND " + questionColumn(found.Question) + " = $2 AND role = 'primary'"
	c := &Coverage{QuestionID: found.Question.ID(), Paths: []Path{}}
	err = s.DB.Select(ctx, &c.Paths, `
		SELECT model_served, action, sum(n) AS decisions, sum(old) AS matured,
			sum(known) AS labeled, sum(audited) AS audited_labeled, round(max(delay), 2) AS median_delay_hours
		FROM (
			SELECT `+path+`, count() AS n, countIf(ts <= now64(6) - toIntervalDay($3 + if(audit, $4, 0))) AS old,
				0 AS known, 0 AS audited, NULL AS delay
			FROM decisions WHERE `+asked+` GROUP BY model_served, action
			UNION ALL
			SELECT `+path+`, 0, 0, count(), countIf(audit), quantileExactInclusive(0.5)(dateDiff('millisecond', ts, observed_at)) / 3.6e6
			FROM labeled_decisions WHERE `+asked+` GROUP BY model_served, action)
		GROUP BY model_served, action ORDER BY decisions DESC, model_served, action LIMIT $5`,
		project, c.QuestionID, wait, settings.Review.DeadlineDays, maxPaths)
	if err != nil {
		return nil, fmt.Errorf("counting the labels of %s: %w", c.QuestionID, err)
	}
	return c, nil
}
