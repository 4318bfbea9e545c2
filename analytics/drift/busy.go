package drift

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/sink/db"
)

const (
	// leastBusy keeps out the questions that an agent makes up for a few calls.
	leastBusy = 100
	maxBusy   = 500
)

// A GroupID names a group within its project.
type GroupID struct {
	QuestionID string `ch:"id"`
	Model      string `ch:"model_served"`
}

// Busy returns the groups with traffic in the last two days, which leaves a day
// for the alerts of one that has gone quiet to resolve. Known questions come first.
func Busy(ctx context.Context, d *db.DB, project uuid.UUID, known []string, now time.Time) (groups []GroupID, err error) {
	err = d.Select(db.WithList(ctx, "known", known), &groups, `
		SELECT `+sample.GroupSQL+` AS id, model_served FROM (
			SELECT g.question_id AS question_id, g.family_id AS family_id, g.model_served AS model_served, g.decisions AS decisions
			FROM rollup_slices FINAL ARRAY JOIN groups AS g WHERE project_id = $1 AND slice > toDateTime($2) AND NOT g.shadow)
		GROUP BY id, model_served HAVING id IN known OR sum(decisions) >= $3
		ORDER BY id IN known DESC, sum(decisions) DESC, id, model_served LIMIT $4`,
		project, now.Add(-2*day).Unix(), leastBusy, maxBusy)
	if err != nil {
		return nil, fmt.Errorf("finding the groups to check: %w", err)
	}
	return groups, nil
}
