package policy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"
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
	projects, errProjects := project.List(ctx, s.DB)
	checkpoints, errCheckpoints := s.DB.All(ctx, checkpointKind)
	if err := errors.Join(errProjects, errCheckpoints); err != nil {
		return err
	}
	byProject := make(map[uuid.UUID]db.Document, len(checkpoints))
	for _, doc := range checkpoints {
		byProject[doc.Project] = doc
	}
	var failures error
	for _, p := range projects {
		if err := s.startIfDue(ctx, &p, byProject[p.ID]); err != nil {
			failures = errors.Join(failures, fmt.Errorf("scheduling the refit of project %s: %w", p.Name, err))
		}
	}
	return failures
}

// startIfDue takes the document of the project's checkpoint, which is zero before the first.
func (s *Learner) startIfDue(ctx context.Context, p *project.Project, doc db.Document) error {
	last := checkpoint{Through: p.CreatedAt}
	if doc.Body != nil {
		if err := json.Unmarshal(doc.Body, &last); err != nil {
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
		if _, err := s.start(ctx, change.Actor{Project: p.ID, ProjectName: p.Name}, refitJob, refitOrder{Due: due}); err != nil {
			return err
		}
	}
	doc.Key = db.Key{Kind: checkpointKind, Project: p.ID}
	doc.Body, err = json.Marshal(checkpoint{"refit_turn/1", now})
	if err == nil {
		_, err = s.DB.Swap(ctx, doc)
	}
	return err
}

// applyDefaultRules stores the labels that default rules give. One question's failure does not hold up the rest.
func (s *Learner) applyDefaultRules(ctx context.Context) error {
	projects, failures := project.List(ctx, s.DB)
	for _, p := range projects {
		ids, err := s.Questions.Known(ctx, p.ID, func(set question.Settings) bool { return set.DefaultRule != nil })
		failures = errors.Join(failures, err)
		for _, id := range ids {
			g, err := s.group(ctx, p.ID, id, "")
			if err == nil && g.settings.DefaultRule != nil {
				rule := g.settings.DefaultRule
				err = store.New(s.DB).AddDefaultLabels(ctx, store.Group{Project: p.ID, Question: g.Question}, rule.Label, rule.AfterDays, change.Now())
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("applying the default rule of %s in project %s: %w", id, p.Name, err))
			}
		}
	}
	return failures
}

func hasTarget(set question.Settings) bool { return set.Target != nil }
