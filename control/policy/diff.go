package policy

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
)

// A Diff sets a policy (after) beside another (before), for whoever approves it.
type Diff struct {
	PolicyID     uuid.UUID                `json:"policy_id"`
	Against      *uuid.UUID               `json:"against"`
	Rules        []RuleDiff               `json:"rules"` // of either policy, changed or not
	Metrics      Sides[gate.SplitMetrics] `json:"metrics"`
	Guarantee    Sides[gate.Guarantee]    `json:"guarantee"`
	LabelSources []LabelSource            `json:"label_sources"`
}

// Sides holds a part of each policy, or nil for one that lacks it.
type Sides[T any] struct {
	Before *T `json:"before"`
	After  *T `json:"after"`
}

// A RuleDiff holds the rules with one id.
type RuleDiff struct {
	ID     string     `json:"id"`
	Before *gate.Rule `json:"before"`
	After  *gate.Rule `json:"after"`
}

// Diff compares a policy with another of the project. When against is nil, that
// is the active one for the same question and model, if there is one.
func (s *Service) Diff(ctx context.Context, project, id uuid.UUID, against *uuid.UUID) (Diff, error) {
	after, h, err := s.withHistory(ctx, project, id)
	if err != nil {
		return Diff{}, err
	}
	if active := h.Active(); against == nil && active != nil {
		against = &active.PolicyID
	}
	before, guarantee := new(gate.Policy), Sides[gate.Guarantee]{After: &after.Guarantee}
	if against != nil {
		if before, _, err = s.withHistory(ctx, project, *against); err != nil {
			return Diff{}, err
		}
		guarantee.Before = &before.Guarantee
	}
	return Diff{
		PolicyID: id, Against: against, Rules: pairRules(before.Rules, after.Rules),
		Metrics:      Sides[gate.SplitMetrics]{before.Metrics, after.Metrics},
		Guarantee:    guarantee,
		LabelSources: append([]LabelSource{}, h.Versions[after.Version-1].LabelSources...),
	}, nil
}

func pairRules(before, after []gate.Rule) []RuleDiff {
	pairs := []RuleDiff{}
	for _, rule := range after {
		pairs = append(pairs, RuleDiff{ID: rule.ID, After: &rule})
	}
	for _, rule := range before {
		if i := slices.IndexFunc(pairs, func(d RuleDiff) bool { return d.ID == rule.ID }); i >= 0 {
			pairs[i].Before = &rule
		} else {
			pairs = append(pairs, RuleDiff{ID: rule.ID, Before: &rule})
		}
	}
	return pairs
}
