package decision

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink"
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

// ago goes by whole days, so that a table is rewritten once a day at most.
func ago(days int) time.Time { return time.Now().Truncate(day).Add(-time.Duration(days) * day) }

// Retentions returns when each project's records expire, for the files that each gateway keeps.
func (s *Eraser) Retentions(ctx context.Context) (sink.Retentions, error) {
	all := sink.Retentions{}
	return all, project.Each(ctx, s.DB, func(p *project.Project) error {
		view, err := p.View(s.Projects.Upstreams)
		if err != nil {
			return err
		}
		all[p.ID] = sink.Retention{
			Calls:     ago(min(view.Settings.RetentionDays, view.Settings.UnlabeledRetentionDays)),
			RawStates: ago(view.Settings.Privacy.RawStateRetentionDays),
		}
		return nil
	})
}

// Expiring counts what a project would lose at once under some settings.
func (s *Eraser) Expiring(ctx context.Context, id uuid.UUID, settings project.Settings) (store.Expiring, error) {
	days := settings.RetentionDays
	return store.New(s.DB).CountExpiring(ctx, id, ago(days), ago(settings.UnlabeledRetentionDays), ago(min(days, settings.Privacy.RawStateRetentionDays)))
}

// retain applies a project's retention.
func (s *Eraser) retain(ctx context.Context, p *project.Project) error {
	view, err := p.View(s.Projects.Upstreams)
	if err != nil {
		return err
	}
	id, settings := p.ID, view.Settings
	tables, days := store.New(s.DB), settings.RetentionDays
	err = errors.Join(
		tables.PurgeRawStates(ctx, id, ago(min(days, settings.Privacy.RawStateRetentionDays))),
		tables.PurgeFailedCalls(ctx, id, ago(min(days, settings.UnlabeledRetentionDays))),
		tables.PurgeDecisions(ctx, id, ago(days)),
	)
	if settings.UnlabeledRetentionDays < days {
		// The rollups go on counting these.
		err = errors.Join(err, tables.PurgeUnlabeled(ctx, id, ago(settings.UnlabeledRetentionDays)))
	}
	return errors.Join(err,
		tables.PurgeHeld(ctx, id, ago(heldDays)),
		tables.PurgeQuestions(ctx, id, ago(settings.UnlabeledRetentionDays), question.DefinitionKey(id, "").Kind),
		tables.PurgeDriftReports(ctx, id, ago(max(days, reportDays))),
		tables.ExpireRollups(ctx, id, ago(days)),
		s.DB.Expire(ctx, tombstone.Kind, id, ago(0).Add(-maxAge)),
	)
}
