package decision

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/locate"
)

// maxPaths bounds a Coverage, since a family may select any number of options.
const maxPaths = 1000

var coverageBudget = locate.Budget{Rows: 100_000, Runs: 30}

// Coverage says how many of a question's primary decisions have labels.
type Coverage struct {
	QuestionID string  `json:"question_id"`
	Paths      []Path  `json:"paths"` // the busiest first
	Share      float64 `json:"share"` // of the decisions that were looked at; below 1, the counts are estimates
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

// coverageQuery takes the conditions on the question and on the draw. As in the
// views, a label is the outcome of highest precedence among those that fit. The
// outcomes stream past the decisions once, and meet them by a hash of an id or a reference.
const coverageQuery = `
	WITH toUInt64($6) AS weight
	SELECT model_served, action, weight * count() AS decisions, weight * countIf(ts <= now64(6) - toIntervalDay($3 + if(audit, $4, 0))) AS matured,
		weight * countIf(known) AS labeled, weight * countIf(known AND audit) AS audited_labeled,
		round(quantileExactInclusiveOrNullIf(0.5)(dateDiff('millisecond', ts, observed), known) / 3.6e6, 2) AS median_delay_hours
	FROM (
		WITH label != '' AND (by_id OR named_id != '' AND (named_id = question_id OR named_id = family) OR name != '' AND name = asked_as)
			AND (empty(label_hashes) OR has(label_hashes, cityHash64(JSONExtractRaw(label)))) AS fits
		SELECT ts, model_served, action, audit, max(fits) AS known, argMaxIf(observed_at, (outranks, observed_at), fits) AS observed
		FROM (
			SELECT external_ref = '' AS by_id, if(by_id, sipHash64(decision_id), sipHash64(external_ref)) AS subject,
				question_id AS named_id, question_name AS name, label_json AS label, observed_at, source != 'rule' AS outranks
			FROM outcome_rows FINAL WHERE project_id = $1) AS o
		RIGHT JOIN (
			SELECT decision_id, ts, question_id, ifNull(family_id, '') AS family, ifNull(question_name, '') AS asked_as, audit,
				toString(model_served) AS model_served, CAST(coalesce(action_taken, verdict), 'Nullable(String)') AS action,
				arrayJoin([sipHash64(decision_id), sipHash64(ifNull(external_ref, ''))]) AS subject
			FROM decision_facts WHERE %[1]s AND %[2]s AND role = 'primary') AS d USING (subject)
		LEFT ANY JOIN (SELECT question_id, label_hashes FROM question_rows WHERE %[1]s) AS q USING (question_id)
		GROUP BY decision_id, ts, model_served, action, audit)
	GROUP BY model_served, action ORDER BY decisions DESC, model_served, action LIMIT $5
	SETTINGS join_use_nulls = 0, query_plan_join_swap_table = 0, use_skip_indexes = 0`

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
	c := &Coverage{QuestionID: found.Question.ID(), Paths: []Path{}}
	ctx, drawn, share, err := locate.Thin(ctx, s.DB, project, time.Unix(0, 0), time.Now().Add(time.Hour), coverageBudget)
	if c.Share = share; err == nil {
		asked := "project_id = $1 AND " + questionColumn(found.Question) + " = $2"
		err = s.DB.Select(ctx, &c.Paths, fmt.Sprintf(coverageQuery, asked, drawn), project, c.QuestionID, wait, settings.Review.DeadlineDays, maxPaths, math.Round(1/share))
	}
	if err != nil {
		return nil, fmt.Errorf("counting the labels of %s: %w", c.QuestionID, err)
	}
	return c, nil
}
