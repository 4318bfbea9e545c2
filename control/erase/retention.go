package erase

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"trimset.dev/trimset/analytics/rollup"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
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
func (s *Service) retain(ctx context.Context) error {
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
		r.unmatched(ctx, "outcome_rows", "external_ref = ''"),
		r.unmatchedByReference(ctx),
		r.unmatched(ctx, "action_rows", "true"),
		r.staleQuestions(ctx),
		r.Rows(ctx, "drift_report_rows", r.older("created_at", max(days, reportDays))),
		rollup.Expire(ctx, r.DB, r.Project, r.ago(days)),
		r.DB.Expire(ctx, tombstone.Kind, r.Project, r.today.Add(-maxAge)),
	)
}

// unlabeled removes the decisions that have the shorter retention. A shadow
// stays while its primary has a label. The rollups go on counting them all.
func (r *retention) unlabeled(ctx context.Context) error {
	days := r.settings.UnlabeledRetentionDays
	if days >= r.settings.RetentionDays {
		return nil
	}
	const primary = "if(empty(shadow_of), decision_id, shadow_of)"
	outcomes := func(column string) string {
		return "(SELECT external_ref, " + column + r.From("outcome_rows", "external_ref != '' AND "+column+" != ''") + ")"
	}
	return r.Decisions(ctx, r.older("ts", days)+" AND NOT audit"+
		" AND "+primary+" GLOBAL NOT IN (SELECT decision_id"+r.From("action_rows", "audit = 1")+")"+
		" AND "+primary+" GLOBAL NOT IN (SELECT decision_id"+r.From("outcome_rows", "external_ref = ''")+")"+
		" AND (external_ref, question_id) GLOBAL NOT IN "+outcomes("question_id")+
		" AND (external_ref, family_id) GLOBAL NOT IN "+outcomes("question_id")+
		" AND (external_ref, question_name) GLOBAL NOT IN "+outcomes("question_name"))
}

// unmatched removes the rows that have waited in vain for the decision with their id.
func (r *retention) unmatched(ctx context.Context, table, condition string) error {
	return r.Slices(ctx, table, "received_at", condition+" AND "+r.older("received_at", heldDays), func(slice string) error {
		waiting := "decision_id GLOBAL IN (SELECT decision_id" + r.From(table, slice) + ")"
		return r.Rows(ctx, table, slice+" AND decision_id NOT IN (SELECT decision_id"+r.From("decision_rows", waiting)+")")
	})
}

// unmatchedByReference is unmatched for outcomes, which must also name the decision's question.
func (r *retention) unmatchedByReference(ctx context.Context) error {
	return r.Slices(ctx, "outcome_rows", "received_at", "external_ref != '' AND "+r.older("received_at", heldDays), func(slice string) error {
		waiting := "external_ref GLOBAL IN (SELECT external_ref" + r.From("outcome_rows", slice) + ")"
		asked := func(column string) string {
			return "(SELECT external_ref, " + column + r.From("decision_refs", column+" != '' AND "+waiting) + ")"
		}
		return r.Rows(ctx, "outcome_rows", slice+
			" AND (external_ref, question_id) NOT IN "+asked("question_id")+
			" AND (external_ref, question_id) NOT IN "+asked("family_id")+
			" AND (external_ref, question_name) NOT IN "+asked("question_name"))
	})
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
