package policy

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
)

// A Diff sets a policy (after) beside another (before), for whoever approves it.
type Diff struct {
	PolicyID     uuid.UUID                   `json:"policy_id"`
	Against      *uuid.UUID                  `json:"against"`
	Rules        []RuleDiff                  `json:"rules"` // of either policy, changed or not
	Metrics      Sides[gate.SplitMetrics]    `json:"metrics"`
	Guarantee    Sides[gate.Guarantee]       `json:"guarantee"`
	Status       Sides[gate.GuaranteeStatus] `json:"guarantee_status"` // whether each still holds
	LabelSources []LabelSource               `json:"label_sources"`
}

// Sides holds a part of each policy, or nil for one that lacks it.
type Sides[T any] struct {
	Before *T `json:"before"`
	After  *T `json:"after"`
}

// A RuleDiff holds the rules with one id that each policy applies to the same decisions.
type RuleDiff struct {
	Segment *DiffSegment `json:"segment,omitempty"` // if either policy has segments
	Stage   int          `json:"stage,omitempty"`   // 2 for a cascade's second model
	ID      string       `json:"id"`
	Before  *gate.Rule   `json:"before"`
	After   *gate.Rule   `json:"after"`
}

// A DiffSegment is the decisions with one value of a tag.
type DiffSegment struct {
	Tag    string `json:"tag"`
	Value  string `json:"value,omitempty"`  // none for the rest
	Number int    `json:"number,omitempty"` // from 1, if it is a segment of the policy after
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
	d := Diff{PolicyID: id, Against: against, LabelSources: append([]LabelSource{}, h.Versions[after.Version-1].LabelSources...)}
	d.Metrics.After, d.Guarantee.After = after.Metrics, &after.Guarantee
	d.Status.After = new(h.Versions[after.Version-1].GuaranteeStatus(after))
	before := new(gate.Policy)
	if against != nil {
		before, h, err = s.withHistory(ctx, project, *against)
		if err != nil {
			return Diff{}, err
		}
		d.Metrics.Before, d.Guarantee.Before = before.Metrics, &before.Guarantee
		d.Status.Before = new(h.Versions[before.Version-1].GuaranteeStatus(before))
	}
	d.Rules = diffRules(before, after)
	for _, pair := range pairRules(before.SecondRules(), after.SecondRules()) {
		pair.Stage = 2
		d.Rules = append(d.Rules, pair)
	}
	return d, nil
}

func diffRules(before, after *gate.Policy) []RuleDiff {
	if before.Segments == nil && after.Segments == nil {
		return pairRules(before.Rules, after.Rules)
	}
	segments := segmentsOf(after)
	for _, old := range segmentsOf(before) {
		if !slices.ContainsFunc(segments, func(s DiffSegment) bool { return s.Tag == old.Tag && s.Value == old.Value }) {
			segments = append(segments, DiffSegment{Tag: old.Tag, Value: old.Value})
		}
	}
	pairs := []RuleDiff{}
	for _, s := range segments {
		for _, pair := range pairRules(s.rulesIn(before), s.rulesIn(after)) {
			pair.Segment = &s
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func segmentsOf(p *gate.Policy) (list []DiffSegment) {
	if p.Segments == nil {
		return nil
	}
	for i, s := range p.Segments.Values {
		list = append(list, DiffSegment{p.Segments.Tag, s.Value, i + 1})
	}
	return append(list, DiffSegment{p.Segments.Tag, "", len(list) + 1})
}

// rulesIn returns none for a policy that goes by another tag.
func (s DiffSegment) rulesIn(p *gate.Policy) []gate.Rule {
	if p.Segments != nil && p.Segments.Tag != s.Tag {
		return nil
	}
	rules, _ := p.RulesFor(s.Value)
	return rules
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
