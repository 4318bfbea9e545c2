package policy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/robfig/cron/v3"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

// checkpointKind is the kind of the documents that hold a project's checkpoint.
const checkpointKind = "refit_turn"

// A checkpoint says how far a project's schedule has been followed. However many
// times were missed since then, they make one refit.
type checkpoint struct {
	Schema  string    `json:"schema"`
	Through time.Time `json:"through"`
}

// startDueRefits costs two small queries when nothing is due.
func (s *Learner) startDueRefits(ctx context.Context) error {
	checkpoints, err := s.DB.All(ctx, checkpointKind)
	if err != nil {
		return err
	}
	byProject := make(map[uuid.UUID]db.Document, len(checkpoints))
	for _, doc := range checkpoints {
		byProject[doc.Project] = doc
	}
	return project.Each(ctx, s.DB, func(p *project.Project) error { return s.startIfDue(ctx, p, byProject[p.ID]) })
}

// startIfDue takes the document of the project's checkpoint, which is zero before the first.
func (s *Learner) startIfDue(ctx context.Context, p *project.Project, doc db.Document) error {
	last := checkpoint{Through: p.CreatedAt}
	if doc.Body != nil {
		if err := doc.Decode(&last); err != nil {
			return err
		}
	}
	view, err := p.View(s.Projects.Upstreams)
	if err != nil {
		return err
	}
	schedule, err := cron.ParseStandard(view.Settings.RefitSchedule)
	if err != nil {
		return err
	}
	now, due := change.Now(), schedule.Next(last.Through.UTC())
	if due.IsZero() || due.After(now) {
		return nil
	}
	targeted, err := s.Questions.Known(ctx, p.ID, hasTarget)
	if err != nil {
		return err
	}
	// The job goes first: a second one for the same time adds nothing, and a lost one would be a skipped refit.
	if len(targeted) > 0 {
		if _, err := s.Jobs.Submit(ctx, change.Actor{Project: p.ID, ProjectName: p.Name}, "refit.start", refitJob, refitOrder{Due: due}); err != nil {
			return err
		}
	}
	doc.Key = db.Key{Kind: checkpointKind, Project: p.ID}
	return s.DB.Write(ctx, doc, checkpoint{"refit_turn/1", now})
}

// applyDefaultRules stores the labels that default rules give. One question's failure does not hold up the rest.
func (s *Learner) applyDefaultRules(ctx context.Context) error {
	return project.Each(ctx, s.DB, func(p *project.Project) error {
		ids, failures := s.Questions.Known(ctx, p.ID, func(set question.Settings) bool { return set.DefaultRule != nil })
		for _, id := range ids {
			found, err := s.Questions.Lookup(ctx, p.ID, id)
			if rule := found.Settings.DefaultRule; err == nil && rule != nil {
				err = store.New(s.DB).AddDefaultLabels(ctx, store.Group{Project: p.ID, Question: found.Question}, rule.Label, rule.AfterDays, change.Now())
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("applying the default rule of %s: %w", id, err))
			}
		}
		return failures
	})
}

func hasTarget(set question.Settings) bool { return set.Target != nil }
