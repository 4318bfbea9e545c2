package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/internal/background"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
)

const (
	maxCandidates = 500
	// maxSimulations is how many run at once on a gateway, each with a sample in memory.
	maxSimulations = 2
)

// A SimulateRequest asks what some rules would have done.
type SimulateRequest struct {
	ModelServed string        `json:"model_served"`
	FitID       *uuid.UUID    `json:"fit_id,omitempty"`     // else the newest
	Raw         bool          `json:"raw,omitempty"`        // no fit: the model's own numbers, and the whole sample
	Candidates  [][]gate.Rule `json:"candidates,omitempty"` // else a grid
	Costs       *gate.Costs   `json:"costs,omitempty"`
}

func (r *SimulateRequest) validate() error {
	if n := len(r.Candidates); r.Candidates != nil && (n == 0 || n > maxCandidates) {
		return problem.At("/candidates", "must have 1 to %d lists of rules, or be left out for a grid", maxCandidates)
	}
	if r.Raw && r.FitID != nil {
		return problem.At("/fit_id", "must be left out of a raw simulation")
	}
	if r.Costs != nil {
		if err := (&gate.Target{Kind: "cost", Costs: r.Costs}).Validate(); err != nil {
			return problem.At("/costs", "is not valid: %v", err)
		}
	}
	return nil
}

// A Simulation has a row for each candidate.
type Simulation struct {
	FitID *uuid.UUID    `json:"fit_id"` // nil if it was raw
	Rows  []compile.Row `json:"rows"`
}

// Simulate measures candidates on the tuning split of a fit's window, or raw on all that a risk target would be certified on now.
func (s *Learner) Simulate(ctx context.Context, project uuid.UUID, ref string, r SimulateRequest) (*Simulation, error) {
	g, err := s.requested(ctx, project, ref, r.ModelServed)
	if err := cmp.Or(r.validate(), err); err != nil {
		return nil, err
	}
	if err := compile.CheckActions(g.Question, g.Settings.Actions.Compile()); err != nil && r.Candidates == nil {
		return nil, problem.Invalid.Errorf("%v", err)
	}
	var result Simulation
	d, calibration := g.order(nil, nil, defaultSeed).Draw, gate.Calibration{Method: gate.Identity}
	if !r.Raw {
		f, err := s.choose(ctx, g, r.FitID)
		if err != nil {
			return nil, err
		}
		result.FitID, d, calibration = &f.ID, f.draw(), f.Calibration
	}
	if err := s.simulations.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("waiting for other simulations: %w", err)
	}
	defer s.simulations.Release(1)
	return background.Run(func() (*Simulation, error) {
		items, err := s.load(ctx, g, d, nil)
		if biased, ok := errors.AsType[*sample.BiasError](err); ok {
			return nil, problem.Invalid.Errorf("%v", biased)
		}
		if err != nil {
			return nil, err
		}
		in := g.trial(items, calibration)
		if r.Raw {
			in.Items = items.All()
		}
		if result.Rows, err = compile.Simulate(ctx, in, r.Candidates, r.Costs); err != nil {
			return nil, problem.Invalid.Errorf("%v", err)
		}
		return &result, nil
	})
}

// trial is the input of a simulation: the tuning split, under a fit's map.
func (g *group) trial(items *sample.Sample, c gate.Calibration) compile.Input {
	return compile.Input{Question: g.Question, Items: &items.Tune, Calibration: c, Fit: c, Actions: g.Settings.Actions.Compile()}
}

// A curve is the grid of a simulation, kept with its fit so that showing it needs no sample.
type curve struct {
	Actions question.Actions `json:"actions"` // that it assumes
	Rows    []compile.Row    `json:"rows"`
}

// curve returns nil when the question's actions allow no grid.
func (g *group) curve(ctx context.Context, items *sample.Sample, c gate.Calibration) *curve {
	rows, err := compile.Simulate(ctx, g.trial(items, c), nil, nil)
	if err != nil {
		return nil
	}
	return &curve{g.Settings.Actions, rows}
}

// Curve returns the grid that a fit's sample gave when the fit was made. If the
// question's actions have changed since, it simulates anew.
func (s *Learner) Curve(ctx context.Context, project uuid.UUID, f *Fit, actions question.Actions) ([]compile.Row, error) {
	if f.curve != nil && reflect.DeepEqual(f.curve.Actions, actions) {
		return f.curve.Rows, nil
	}
	simulation, err := s.Simulate(ctx, project, f.QuestionID, SimulateRequest{ModelServed: f.ModelServed, FitID: &f.ID})
	if err != nil {
		return nil, err
	}
	return simulation.Rows, nil
}
