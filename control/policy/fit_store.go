package policy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/store"
)

// keepUnused is how long a fit stays that no policy uses and a newer one has replaced.
const keepUnused = 30 * day

type storedFit struct {
	Schema     string       `json:"schema"`
	WindowDays int          `json:"window_days"`
	Since      time.Time    `json:"since,omitzero"`
	Second     store.Second `json:"second,omitzero"`
	Fit        Fit          `json:"fit"`
	Curve      *curve       `json:"curve,omitempty"`
}

// store returns the fit that is stored under f's id: f, or an earlier attempt's.
func (s *Learner) store(ctx context.Context, project uuid.UUID, f *Fit) (*Fit, error) {
	err := s.DB.Write(ctx, db.Document{Key: store.FitKey(project, f.QuestionID, f.ID)}, &storedFit{"stored_fit/1", f.windowDays, f.since, f.second, *f, f.curve})
	if errors.Is(err, db.ErrConflict) {
		return s.Fit(ctx, project, f.ID)
	}
	if err != nil {
		return nil, fmt.Errorf("storing fit %s: %w", f.ID, err)
	}
	return f, nil
}

// Fit returns one of a project's fits.
func (s *Learner) Fit(ctx context.Context, project, id uuid.UUID) (*Fit, error) {
	fits, err := s.fits(ctx, store.FitQuery{Project: project, ID: id.String(), Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(fits) == 0 {
		return nil, problem.NotFound.Errorf("this project has no fit %s; one that no policy uses is kept for 30 days", id)
	}
	return fits[0], nil
}

// Fits returns a page of a question's fits, for one model or with "" for all.
func (s *Learner) Fits(ctx context.Context, project uuid.UUID, ref, model string, r page.Request) (list page.List[*Fit], err error) {
	found, err := s.Questions.Lookup(ctx, project, ref)
	if err != nil {
		return list, err
	}
	fits, err := s.fitsOf(ctx, project, found.Question.ID(), model, r)
	return page.Of(fits, r, func(f *Fit) page.Position { return page.Position{Time: f.CreatedAt, ID: f.ID.String()} }), err
}

// choose returns the group's fit with the id that a request names, or else its newest.
func (s *Learner) choose(ctx context.Context, g *group, id *uuid.UUID) (*Fit, error) {
	if id == nil {
		fits, err := s.fitsOf(ctx, g.project, g.Question.ID(), g.model, page.Request{})
		if err != nil {
			return nil, err
		}
		if len(fits) == 0 {
			return nil, problem.Invalid.Errorf("the question has no fit for %q yet; an admin key makes one, with trimset fit or POST /v1/admin/questions/{q}/fits, and a raw simulation needs none", g.model)
		}
		return fits[0], nil
	}
	f, err := s.Fit(ctx, g.project, *id)
	if p, missing := errors.AsType[*problem.Error](err); missing {
		return nil, problem.At("/fit_id", "is unknown: %s", p.Detail)
	}
	if err == nil && (f.QuestionID != g.Question.ID() || f.ModelServed != g.model) {
		return nil, problem.At("/fit_id", "is a fit of %s with %q, and not of this question and model", f.QuestionID, f.ModelServed)
	}
	return f, err
}

func (s *Learner) fitsOf(ctx context.Context, project uuid.UUID, questionID, model string, r page.Request) ([]*Fit, error) {
	q := store.FitQuery{Project: project, QuestionID: questionID, Model: model, Limit: r.Limit + 1}
	if r.After != nil {
		q.Before, q.BeforeID = r.After.Time, r.After.ID
	}
	return s.fits(ctx, q)
}

func (s *Learner) fits(ctx context.Context, q store.FitQuery) ([]*Fit, error) {
	bodies, err := store.New(s.DB).Fits(ctx, q)
	if err != nil {
		return nil, err
	}
	fits := make([]*Fit, len(bodies))
	for i, body := range bodies {
		var stored storedFit
		if err := json.Unmarshal([]byte(body), &stored); err != nil {
			return nil, fmt.Errorf("reading a stored fit: %w", err)
		}
		stored.Fit.windowDays, stored.Fit.since, stored.Fit.second, stored.Fit.curve = stored.WindowDays, stored.Since, stored.Second, stored.Curve
		fits[i] = &stored.Fit
	}
	return fits, nil
}

func (s *Learner) removeOldFits(ctx context.Context) error {
	return store.New(s.DB).PurgeFits(ctx, time.Now().Add(-keepUnused))
}
