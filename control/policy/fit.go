package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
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

	// The provenance cannot tell these, since its window is widened to the audit items and imports.
	windowDays int
	since      time.Time
	second     store.Second
	curve      *curve // nil if the question did not yet say which answers are bad
}

type provenance struct {
	Window           gate.Window      `json:"window"`
	Seed             uint64           `json:"seed"`
	Split            bySplit[float64] `json:"split"`
	N                bySplit[int]     `json:"n"`
	LabelHorizonDays int              `json:"label_horizon_days"`
	Against          string           `json:"against,omitempty"` // the model whose answers stood for the labels
}

type bySplit[T any] struct {
	Fit  T `json:"fit"`
	Tune T `json:"tune"`
	Eval T `json:"eval"`
}

// draw returns the draw that the fit was made from.
func (f *Fit) draw() draw {
	return draw{At: f.CreatedAt, WindowDays: f.windowDays, Since: f.since, Seed: f.Provenance.Seed, Second: f.second}
}

// A FitRequest asks for a fit.
type FitRequest struct {
	ModelServed string     `json:"model_served"`
	WindowDays  *int       `json:"window_days,omitempty"` // else the question's
	Since       *time.Time `json:"since,omitempty"`       // nothing older counts
	Seed        *int       `json:"seed,omitempty"`
}

// A fitOrder is the parameters of a job. It fixes the id and the draw for all attempts.
type fitOrder struct {
	QuestionID  string    `json:"question_id"`
	ModelServed string    `json:"model_served"`
	FitID       uuid.UUID `json:"fit_id"`
	Draw        draw      `json:"sample"`
}

// StartFit starts a job that fits a calibration.
func (s *Learner) StartFit(ctx context.Context, a change.Actor, ref string, r FitRequest) (job.Job, error) {
	seed := *cmp.Or(r.Seed, new(defaultSeed))
	if err := cmp.Or(checkWindow(r.WindowDays, r.Since), strict.Range("/seed", seed, 0, maxSeed)); err != nil {
		return job.Job{}, err
	}
	g, err := s.requested(ctx, a.Project, ref, r.ModelServed)
	if err != nil {
		return job.Job{}, err
	}
	return s.Jobs.Submit(ctx, a, "fit.start", fitJob, g.order(r.WindowDays, r.Since, uint64(seed)))
}

func checkWindow(days *int, since *time.Time) error {
	if since != nil && since.After(change.Now()) {
		return problem.At("/since", "must not be in the future")
	}
	return strict.Optional(days, func(n int) error { return strict.Range("/window_days", n, 1, maxWindowDays) })
}

// order asks for a new fit on the decisions that are mature now.
func (g *group) order(windowDays *int, since *time.Time, seed uint64) fitOrder {
	d := draw{At: change.Now(), WindowDays: *cmp.Or(windowDays, &g.Settings.WindowDays), Since: *cmp.Or(since, new(time.Time)), Seed: seed}
	return fitOrder{g.Question.ID(), g.model, uuid.New(), d}
}

func (s *Learner) runFit(ctx context.Context, a change.Actor, o fitOrder) (any, error) {
	g, err := s.group(ctx, a.Project, o.QuestionID, o.ModelServed)
	if err != nil {
		return nil, err
	}
	items, err := s.load(ctx, g, o.Draw, nil)
	if err != nil {
		return refusal(ctx, err, nil)
	}
	f, err := g.newFit(ctx, o, items, nil)
	if err != nil {
		return refusal(ctx, err, items)
	}
	_, err = s.store(ctx, g.project, f)
	return result{FitID: &f.ID}, err
}

// noLabels says how many labels a fit takes, or a target, if there is one.
func (g *group) noLabels(ctx context.Context, items *sample.Sample, target *gate.Target) error {
	if target != nil {
		identity := &Fit{Result: calibrate.Result{Calibration: gate.Calibration{Method: gate.Identity}}}
		_, err := compile.Compile(ctx, tuning{group: g, sample: items, fit: identity, target: *target}.input(), *target)
		if errors.As(err, new(*compile.NotEnoughLabelsError)) {
			return err
		}
	}
	return &compile.NotEnoughLabelsError{Need: calibrate.MinLabels, Detail: fmt.Sprintf(
		"The sample has no label, and a calibration map takes %d.", calibrate.MinLabels)}
}

// newFit fails with *compile.NotEnoughLabelsError if that is the cause. target may be nil.
func (g *group) newFit(ctx context.Context, o fitOrder, items *sample.Sample, target *gate.Target) (*Fit, error) {
	fitted, err := calibrate.Fit(items.Splits, g.Question.IsFamily())
	if errors.Is(err, calibrate.ErrNoLabels) {
		return nil, g.noLabels(ctx, items, target)
	}
	if err != nil {
		return nil, fmt.Errorf("fitting a calibration for %s: %w", o.QuestionID, err)
	}
	var against string
	if o.Draw.Second.Labels {
		against = o.Draw.Second.Model
	}
	return &Fit{
		Schema: "fit/1", ID: o.FitID, QuestionID: o.QuestionID, ModelServed: o.ModelServed, Type: g.Question.Type(),
		CreatedAt: o.Draw.At, Result: *fitted, windowDays: o.Draw.WindowDays, since: o.Draw.Since, second: o.Draw.Second,
		curve: g.curve(ctx, items, fitted.Calibration),
		Provenance: provenance{
			Window: items.Window, Seed: o.Draw.Seed, LabelHorizonDays: g.Settings.LabelHorizonDays, Against: against,
			Split: bySplit[float64]{labeled.FitShare, labeled.TuneShare, labeled.EvalShare},
			N:     bySplit[int]{items.Fit.Len(), items.Tune.Len(), items.Eval.Len()},
		},
	}, nil
}
