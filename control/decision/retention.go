package decision

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/sink/tombstone"
)

const (
	retentionInterval = 6 * time.Hour
	day               = 24 * time.Hour
	// heldDays is how long an outcome or an action report waits for its decision.
	heldDays = 30
	// reportDays outlasts the time for which a model is new, or it would be reported again.
	reportDays = 30
	// maxAge is the longest retention. A project may raise its own to that at
	// any time, and could then log decisions so old, so tombstones last as long.
	maxAge = 3651 * day
)

// retain applies every project's retention. One project's failure does not hold up the rest.
func (s *Eraser) retain(ctx context.Context) error {
	projects, failures := project.List(ctx, s.DB)
	for _, p := range projects {
		view, err := p.View(s.Projects.Upstreams)
		if err == nil {
			// By whole days, so that a table is rewritten once a day at most.
			r := retention{tombstone.Purger{DB: s.DB, Project: p.ID}, view.Settings, time.Now().Truncate(day)}
			err = r.apply(ctx)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("applying the retention of project %s: %w", p.Name, err))
		}
	}
	return failures
}

type retention struct {
	tombstone.Purger
	settings project.Settings
	today    time.Time
}

func (r *retention) ago(days int) time.Time { return r.today.Add(-time.Duration(days) * day) }

func (r *retention) older(column string, days int) string {
	return column + " < " + db.Instant(r.ago(days))
}

func (r *retention) apply(ctx context.Context) error {
	days := r.settings.RetentionDays
	return errors.Join(
		r.Rows(ctx, "raw_states", r.older("ts", min(days, r.settings.Privacy.RawStateRetentionDays))),
		r.LabeledDecisions(ctx, r.older("ts", days)),
		r.unlabeled(ctx),
		store.New(r.DB).PurgeHeld(ctx, r.Project, r.ago(heldDays)),
		r.staleQuestions(ctx),
		r.Rows(ctx, "drift_report_rows", r.older("created_at", max(days, reportDays))),
		store.New(r.DB).ExpireRollups(ctx, r.Project, r.ago(days)),
		r.DB.Expire(ctx, tombstone.Kind, r.Project, r.today.Add(-maxAge)),
	)
}

// unlabeled removes the decisions that have the shorter retention. The rollups go on counting them.
func (r *retention) unlabeled(ctx context.Context) error {
	days := r.settings.UnlabeledRetentionDays
	if days >= r.settings.RetentionDays {
		return nil
	}
	return store.New(r.DB).PurgeUnlabeled(ctx, r.Project, r.ago(days))
}

// staleQuestions removes the questions whose decisions have all gone, unless they were named or set up.
func (r *retention) staleQuestions(ctx context.Context) error {
	old := r.From("question_sightings", r.older("first_seen", r.settings.UnlabeledRetentionDays))
	// Only the first shard has the documents, so the ids go into the condition.
	var kept []string
	err := r.DB.QueryRow(ctx, "SELECT groupArray(id)"+r.From("documents", "kind = '"+question.DefinitionKey(r.Project, "").Kind+"'")).Scan(&kept)
	if err != nil {
		return fmt.Errorf("listing the questions that were set up: %w", err)
	}
	return r.Questions(ctx, "question_id IN (SELECT question_id"+old+") AND question_id NOT IN ('"+strings.Join(kept, "','")+"')")
}
