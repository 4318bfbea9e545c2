package learn

import (
	"context"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
)

// A group is a project's question with one model.
type group struct {
	question.Found
	project  uuid.UUID
	model    string
	settings question.Settings
}

// A draw picks a group's sample and its splits.
type draw struct {
	At         time.Time `json:"at"`
	WindowDays int       `json:"window_days"`
	Seed       uint64    `json:"seed"`
}

func (s *Service) group(ctx context.Context, project uuid.UUID, ref, model string) (*group, error) {
	found, err := s.Questions.Find(ctx, project, ref)
	if err != nil {
		return nil, err
	}
	settings, err := found.Entry.Settings(found.Question)
	return &group{found, project, model, settings}, err
}

// requested is group for a caller, who may have mistyped the model.
func (s *Service) requested(ctx context.Context, project uuid.UUID, ref, model string) (*group, error) {
	g, err := s.group(ctx, project, ref, model)
	if err != nil {
		return nil, err
	}
	return g, s.Questions.CheckModel(ctx, project, g.Question, model)
}

func (g *group) spec(d draw) sample.Spec {
	spec := g.settings.Sample(g.project, g.Question, g.model, d.At)
	spec.WindowDays, spec.Seed = d.WindowDays, d.Seed
	return spec
}

func (g *group) actions() compile.Actions {
	set := g.settings.Actions
	actions := compile.Actions{BlockOptions: set.BlockOptions, BlockFromLevel: set.BlockFromLevel, AcceptBelowLevel: set.AcceptBelowLevel}
	if set.HighMeans != nil {
		actions.HighMeans = *set.HighMeans
	}
	return actions
}

func (g *group) input(items *sample.Sample, c gate.Calibration) compile.Input {
	return compile.Input{
		Question: g.Question, Items: &items.Tune, Eval: &items.Eval, Calibration: c, Fit: c, Actions: g.actions(), Window: items.Window, Assumptions: items.Assumptions,
	}
}
