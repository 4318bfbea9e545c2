package policy

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

// A group is a project's question with one model.
type group struct {
	question.Found
	project uuid.UUID
	model   string

	histories []*History // of every model, since a candidate's sample follows its primary's audits
}

// A draw picks a group's sample and its splits.
type draw struct {
	At         time.Time `json:"at"`
	WindowDays int       `json:"window_days"`
	Since      time.Time `json:"since,omitzero"`
	Seed       uint64    `json:"seed"`
}

func (s *Learner) group(ctx context.Context, project uuid.UUID, ref, model string) (*group, error) {
	found, err := s.Questions.Find(ctx, project, ref)
	if err != nil {
		return nil, err
	}
	histories, err := s.Policies.Histories(ctx, project, found.Question.ID())
	return &group{found, project, model, histories}, err
}

// requested is group for a caller, who may have mistyped the model.
func (s *Learner) requested(ctx context.Context, project uuid.UUID, ref, model string) (*group, error) {
	g, err := s.group(ctx, project, ref, model)
	if err != nil {
		return nil, err
	}
	return g, s.Questions.CheckModel(ctx, project, g.Question, model)
}

// history returns that of the group's own policies.
func (g *group) history() *History {
	if i := slices.IndexFunc(g.histories, func(h *History) bool { return h.ModelServed == g.model }); i >= 0 {
		return g.histories[i]
	}
	return new(History)
}

// load returns a draw's sample, with the tag that a target's segments go by. target may be nil.
func (s *Learner) load(ctx context.Context, g *group, d draw, target *gate.Target) (*sample.Sample, error) {
	spec := g.Sample(g.project, g.model, d.At)
	if err := s.Policies.AddAudits(ctx, &spec, g.histories...); err != nil {
		return nil, err
	}
	spec.WindowDays, spec.Since, spec.Seed = d.WindowDays, d.Since, d.Seed
	if target != nil && target.By != nil {
		spec.Tag = target.By.Tag
	}
	return sample.Load(ctx, store.New(s.DB), spec)
}
