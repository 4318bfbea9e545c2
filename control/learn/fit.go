package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/strict"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

const (
	fitJob = "fit"

	defaultSeed   = 0
	maxSeed       = 1<<53 - 1 // which every reader of JSON keeps exact
	maxWindowDays = 3650
)

// A Fit is the fit/1 document.
type Fit struct {
	Schema      string    `json:"schema"`
	ID          uuid.UUID `json:"fit_id"`
	QuestionID  string    `json:"question_id"`
	ModelServed string    `json:"model_served"`
	Type        wire.Type `json:"type"`
	CreatedAt   time.Time `json:"created_at"` // when its sample was drawn
	calibrate.Result
	Provenance provenance `json:"provenance"`

	// The provenance cannot tell this, since its window is widened to the audit items and imports.
	windowDays int
	curve      *curve // nil if the question did not yet say which answers are bad
}

type provenance struct {
	Window           gate.Window      `json:"window"`
	Seed             uint64           `json:"seed"`
	Split            bySplit[float64] `json:"split"`
	N                bySplit[int]     `json:"n"`
	LabelHorizonDays int              `json:"label_horizon_days"`
}

type bySplit[T any] struct {
	Fit  T `json:"fit"`
	Tune T `json:"tune"`
	Eval T `json:"eval"`
}

// draw returns the draw that the fit was made from.
func (f *Fit) draw() draw {
	return draw{At: f.CreatedAt, WindowDays: f.windowDays, Seed: f.Provenance.Seed}
}

// A FitRequest asks for a fit.
type FitRequest struct {
	ModelServed string `json:"model_served"`
	WindowDays  *int   `json:"window_days,omitempty"` // else the question's
	Seed        *int   `json:"seed,omitempty"`
}

// A fitOrder is the parameters of a job. It fixes the id and the draw for all attempts.
type fitOrder struct {
	QuestionID  string    `json:"question_id"`
	ModelServed string    `json:"model_served"`
	FitID       uuid.UUID `json:"fit_id"`
	Draw        draw      `json:"sample"`
}

// A result is that of a fit or a compile. It has one member.
type result struct {
	FitID           *uuid.UUID                    `json:"fit_id,omitempty"`
	PolicyID        *uuid.UUID                    `json:"policy_id,omitempty"`
	Infeasible      *compile.InfeasibleError      `json:"infeasible,omitempty"`
	NotEnoughLabels *compile.NotEnoughLabelsError `json:"not_enough_labels,omitempty"`
}

// refusal returns the result for an error that says what the labels cannot
// give, with the sample's advice. It returns any other error as it is.
func refusal(ctx context.Context, err error, items *sample.Sample) (any, error) {
	var r result
	var detail *string
	switch {
	case errors.As(err, &r.Infeasible):
		detail = &r.Infeasible.Detail
	case errors.As(err, &r.NotEnoughLabels):
		detail = &r.NotEnoughLabels.Detail
	default:
		return nil, err
	}
	advice, err := items.Advice(ctx)
	*detail = strings.TrimSpace(*detail + " " + advice)
	return r, err
}

// StartFit starts a job that fits a calibration.
func (s *Service) StartFit(ctx context.Context, a change.Actor, ref string, r FitRequest) (job.Job, error) {
	seed := *cmp.Or(r.Seed, new(defaultSeed))
	if err := cmp.Or(checkWindow(r.WindowDays), strict.Range("/seed", seed, 0, maxSeed)); err != nil {
		return job.Job{}, err
	}
	g, err := s.requested(ctx, a.Project, ref, r.ModelServed)
	if err != nil {
		return job.Job{}, err
	}
	return s.start(ctx, a, fitJob, g.order(r.WindowDays, uint64(seed)))
}

func checkWindow(days *int) error {
	return strict.Optional(days, func(n int) error { return strict.Range("/window_days", n, 1, maxWindowDays) })
}

// order asks for a new fit on the decisions that are mature now.
func (g *group) order(windowDays *int, seed uint64) fitOrder {
	return fitOrder{g.Question.ID(), g.model, uuid.New(), draw{change.Now(), *cmp.Or(windowDays, &g.settings.WindowDays), seed}}
}

func (s *Service) runFit(ctx context.Context, a change.Actor, o fitOrder) (any, error) {
	g, err := s.group(ctx, a.Project, o.QuestionID, o.ModelServed)
	if err != nil {
		return nil, err
	}
	items, err := sample.Load(ctx, s.DB, g.spec(o.Draw))
	if err != nil {
		return nil, err
	}
	f, err := g.fit(ctx, o, items)
	if err != nil {
		return refusal(ctx, err, items)
	}
	_, err = s.store(ctx, g.project, f)
	return result{FitID: &f.ID}, err
}

// fit fails with *compile.NotEnoughLabelsError if that is the cause.
func (g *group) fit(ctx context.Context, o fitOrder, items *sample.Sample) (*Fit, error) {
	fitted, err := calibrate.Fit(items.Splits, g.Question.IsFamily())
	if errors.Is(err, calibrate.ErrNoLabels) {
		have := items.Labeled()
		return nil, &compile.NotEnoughLabelsError{Have: have, Need: calibrate.MinLabels, Detail: fmt.Sprintf(
			"A fit takes %d labels, and the sample has %d.", calibrate.MinLabels, have)}
	}
	if err != nil {
		return nil, fmt.Errorf("fitting a calibration for %s: %w", o.QuestionID, err)
	}
	return &Fit{
		Schema: "fit/1", ID: o.FitID, QuestionID: o.QuestionID, ModelServed: o.ModelServed, Type: g.Question.Type(),
		CreatedAt: o.Draw.At, Result: *fitted, windowDays: o.Draw.WindowDays, curve: g.curve(ctx, items, fitted.Calibration),
		Provenance: provenance{
			Window: items.Window, Seed: o.Draw.Seed, LabelHorizonDays: g.settings.LabelHorizonDays,
			Split: bySplit[float64]{labeled.FitShare, labeled.TuneShare, labeled.EvalShare},
			N:     bySplit[int]{items.Fit.Len(), items.Tune.Len(), items.Eval.Len()},
		},
	}, nil
}
