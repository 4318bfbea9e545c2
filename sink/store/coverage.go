package store

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

// maxPaths bounds what Coverage returns, since a family may select any number of options.
const maxPaths = 1000

var coverageBudget = Budget{Rows: 100_000, Runs: 30}

// A Path is the decisions of one model that led to one action.
type Path struct {
	ModelServed      string   `ch:"model_served"       json:"model_served"`
	Action           *string  `ch:"action"             json:"action"` // the action taken, or the verdict where there is none
	Decisions        uint64   `ch:"decisions"          json:"decisions"`
	Matured          uint64   `ch:"matured"            json:"matured"` // old enough for a label to have come
	Labeled          uint64   `ch:"labeled"            json:"labeled"`
	AuditedLabeled   uint64   `ch:"audited_labeled"    json:"audited_labeled"`
	MedianDelayHours *float64 `ch:"median_delay_hours" json:"median_delay_hours"`
}

// Coverage counts the primary decisions of a question or a family, and their labels, the
// busiest path first. A decision matures after waitDays, and an audit reviewDays later.
// Of very many it reads only a share, and scales the counts up.
func (s *Store) Coverage(ctx context.Context, project uuid.UUID, q *wire.Question, waitDays, reviewDays int) (paths []Path, share float64, err error) {
	minutes, share, err := s.thin(ctx, project, time.Unix(0, 0), time.Now().Add(time.Hour), coverageBudget)
	if err != nil {
		return nil, 0, fmt.Errorf("drawing from the decisions of %s: %w", q.ID(), err)
	}
	const decisions = `
		SELECT project_id, ts, decision_id, question_id, ifNull(family_id, '') AS family_id, ifNull(question_name, '') AS question_name,
			ifNull(external_ref, '') AS external_ref, audit,
			toString(model_served) AS model_served, CAST(coalesce(action_taken, verdict), 'Nullable(String)') AS action
		FROM decision_facts AS f WHERE project_id = @project AND (f.question_id = @question OR f.family_id = @question) AND role = 'primary' AND ` + inMinutes
	paths = []Path{}
	err = s.db.Select(db.WithList(ctx, "minutes", minutes), &paths, `
		WITH toUInt64(@weight) AS weight, label_json != '' AS known
		SELECT model_served, action, weight * count() AS decisions,
			weight * countIf(ts <= now64(6) - toIntervalDay(@wait + if(audit, @review, 0))) AS matured,
			weight * countIf(known) AS labeled, weight * countIf(known AND audit) AS audited_labeled,
			round(quantileExactInclusiveOrNullIf(0.5)(dateDiff('millisecond', ts, label_observed_at), known) / 3.6e6, 2) AS median_delay_hours
		FROM (`+labelJoin{Decisions: decisions, HoldDecisions: true}.String()+`)
		GROUP BY model_served, action ORDER BY decisions DESC, model_served, action LIMIT @n
		SETTINGS use_skip_indexes = 0, `+labelSettings,
		params{
			"project": project, "question": q.ID(), "every_minute": share == 1, "weight": math.Round(1 / share),
			"wait": waitDays, "review": reviewDays, "n": maxPaths,
		}.args()...)
	if err != nil {
		return nil, 0, fmt.Errorf("counting the labels of %s: %w", q.ID(), err)
	}
	return paths, share, nil
}
