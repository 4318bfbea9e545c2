package policy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/sink/db"
)

const (
	// fitKind is the kind of the documents that hold a storedFit. Each is written
	// once, under its question's id, a slash and its own id.
	fitKind = "fit"
	// keepUnused is how long a fit stays that no policy uses and a newer one has replaced.
	keepUnused = 30 * day
)

type storedFit struct {
	Schema     string    `json:"schema"`
	WindowDays int       `json:"window_days"`
	Since      time.Time `json:"since,omitzero"`
	Fit        Fit       `json:"fit"`
	Curve      *curve    `json:"curve,omitempty"`
}

// store returns the fit that is stored under f's id: f, or an earlier attempt's.
func (s *Learner) store(ctx context.Context, project uuid.UUID, f *Fit) (*Fit, error) {
	body, err := json.Marshal(&storedFit{"stored_fit/1", f.windowDays, f.since, *f, f.curve})
	if err == nil {
		_, err = s.DB.Swap(ctx, db.Document{Key: db.Key{Kind: fitKind, Project: project, ID: f.QuestionID + "/" + f.ID.String()}, Body: body})
	}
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
	fits, err := s.fits(ctx, project, page.Request{}, "endsWith(id, ?)", id.String())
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
	found, err := s.Questions.Find(ctx, project, ref)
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
			return nil, problem.Invalid.Errorf("the question has no fit for %q yet; make one with trimset fit, or POST /v1/admin/questions/{q}/fits", g.model)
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
	return s.fits(ctx, project, r, "startsWith(id, ?) AND ? IN ('', JSONExtractString(body, 'fit', 'model_served'))", questionID, model)
}

// fits returns those after a position that meet a condition, and one more than the limit.
func (s *Learner) fits(ctx context.Context, project uuid.UUID, r page.Request, condition string, args ...any) ([]*Fit, error) {
	afterMicros, afterID := int64(math.MaxInt64), ""
	if r.After != nil {
		afterMicros, afterID = r.After.Time.UnixMicro(), r.After.ID
	}
	var rows []struct {
		Body string `ch:"text"`
	}
	err := s.DB.Select(ctx, &rows, `
		WITH (toUnixTimestamp64Micro(parseDateTime64BestEffortOrZero(JSONExtractString(text, 'fit', 'created_at'), 6, 'UTC')), right(id, 36)) AS position
		SELECT text FROM (
			SELECT id, argMin(body, _block_number) AS text FROM documents
			WHERE `+condition+` AND kind = ? AND project_id = ? GROUP BY id)
		WHERE position < (?, ?) ORDER BY position DESC LIMIT ?`,
		append(args, fitKind, project, afterMicros, afterID, r.Limit+1)...)
	if err != nil {
		return nil, fmt.Errorf("reading fits: %w", err)
	}
	fits := make([]*Fit, len(rows))
	for i, row := range rows {
		var stored storedFit
		if err := json.Unmarshal([]byte(row.Body), &stored); err != nil {
			return nil, fmt.Errorf("reading a stored fit: %w", err)
		}
		stored.Fit.windowDays, stored.Fit.since, stored.Fit.curve = stored.WindowDays, stored.Since, stored.Curve
		fits[i] = &stored.Fit
	}
	return fits, nil
}

// removeOldFits keeps each group's newest fit, and every fit that a policy uses.
func (s *Learner) removeOldFits(ctx context.Context) error {
	const isFit = "kind = '" + fitKind + "'"
	_, err := s.DB.Purge(ctx, "documents", isFit+" AND written_at < "+db.Instant(time.Now().Add(-keepUnused))+`
		AND (project_id, right(id, 36)) NOT IN (
			SELECT project_id, JSONExtractString(body, 'fit_id') FROM documents WHERE kind = 'policy')
		AND (project_id, id) NOT IN (
			SELECT project_id, argMax(id, written_at) FROM documents WHERE `+isFit+`
			GROUP BY project_id, JSONExtractString(body, 'fit', 'question_id'), JSONExtractString(body, 'fit', 'model_served'))`)
	return err
}
