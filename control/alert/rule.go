package alert

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
)

const (
	maxRules        = 200 // of one project
	maxRuleChannels = 20
	maxRuleBytes    = 16 << 10
	defaultCooldown = 60           // minutes
	maxCooldown     = 30 * 24 * 60 // minutes
)

// A Rule sends the alerts of one kind to some channels.
type Rule struct {
	ID              uuid.UUID `json:"rule_id"`
	Kind            Kind      `json:"kind"`
	Question        *string   `json:"question"` // a name or an id; nil for every question
	Params          struct{}  `json:"params"`
	Channels        []string  `json:"channels"`
	CooldownMinutes int       `json:"cooldown_minutes"`
	CreatedAt       time.Time `json:"created_at"`
}

// A RuleRequest asks for a rule.
type RuleRequest struct {
	Kind            Kind     `json:"kind"`
	Question        *string  `json:"question,omitempty"`
	Params          struct{} `json:"params,omitzero"` // no kind takes any
	Channels        []string `json:"channels"`
	CooldownMinutes *int     `json:"cooldown_minutes,omitempty"`
}

// Rules lists a project's rules.
func (s *Service) Rules(ctx context.Context, project uuid.UUID, r page.Request) (page.List[Rule], error) {
	book, err := s.rulebook(ctx, project)
	return page.Of(book.Rules, r, func(r Rule) page.Position { return page.Position{Time: r.CreatedAt, ID: r.ID.String()} }), err
}

// CreateRule adds a rule. It covers an alert that is already open from when that is next raised.
func (s *Service) CreateRule(ctx context.Context, a change.Actor, r RuleRequest) (Rule, error) {
	rule, err := s.revise(ctx, a, Rule{ID: uuid.New(), CreatedAt: s.now()}, r)
	if err != nil {
		return Rule{}, err
	}
	err = s.editRules(ctx, a, func(b *rulebook) error {
		if len(b.Rules) >= maxRules {
			return problem.Invalid.Errorf("a project has at most %d alert rules; delete one first", maxRules)
		}
		b.Rules = append(b.Rules, rule)
		return nil
	})
	if err != nil {
		return Rule{}, err
	}
	return rule, s.Changed(ctx, change.Change{Actor: a, Action: "alert_rule.create", Target: rule.ID.String(), After: rule})
}

// PatchRule applies a JSON merge patch to what a RuleRequest says of a rule.
func (s *Service) PatchRule(ctx context.Context, a change.Actor, id uuid.UUID, patch []byte) (Rule, error) {
	var before, after Rule
	err := s.editRules(ctx, a, func(b *rulebook) error {
		i, err := b.index(id)
		if err != nil {
			return err
		}
		before = b.Rules[i]
		r, err := before.patched(patch)
		if err != nil {
			return err
		}
		after, err = s.revise(ctx, a, before, r)
		b.Rules[i] = after
		return err
	})
	if err != nil {
		return Rule{}, err
	}
	return after, s.Changed(ctx, change.Change{Actor: a, Action: "alert_rule.update", Target: id.String(), Before: before, After: after})
}

// DeleteRule removes a rule. Its alerts stay.
func (s *Service) DeleteRule(ctx context.Context, a change.Actor, id uuid.UUID) error {
	var before Rule
	err := s.editRules(ctx, a, func(b *rulebook) error {
		i, err := b.index(id)
		if err != nil {
			return err
		}
		before = b.Rules[i]
		b.Rules = slices.Delete(b.Rules, i, i+1)
		return nil
	})
	if err != nil {
		return err
	}
	return s.Changed(ctx, change.Change{Actor: a, Action: "alert_rule.delete", Target: id.String(), Before: before})
}

func (r Rule) patched(patch []byte) (RuleRequest, error) {
	members, err := json.Marshal(RuleRequest{Kind: r.Kind, Question: r.Question, Channels: r.Channels, CooldownMinutes: &r.CooldownMinutes})
	if err != nil {
		return RuleRequest{}, err
	}
	merged, err := strict.Overlay[RuleRequest]{Members: members}.Patch("", patch, maxRuleBytes)
	if err != nil {
		return RuleRequest{}, err
	}
	return merged.Over(RuleRequest{})
}

// revise returns old as r would have it. A channel or a question that has gone
// since old named it does not hold up other changes.
func (s *Service) revise(ctx context.Context, a change.Actor, old Rule, r RuleRequest) (Rule, error) {
	rule := old
	rule.Kind, rule.Question, rule.Channels = r.Kind, r.Question, r.Channels
	rule.CooldownMinutes = *cmp.Or(r.CooldownMinutes, new(defaultCooldown))
	if err := cmp.Or(
		strict.OneOf("/kind", r.Kind, slices.Sorted(maps.Keys(severities))...),
		strict.Range("/cooldown_minutes", rule.CooldownMinutes, 0, maxCooldown),
		s.checkChannels(a, r.Channels, old.Channels),
	); err != nil {
		return rule, err
	}
	switch {
	case r.Question == nil:
	case r.Kind.projectWide():
		return rule, problem.At("/question", "must be left out, since %s concerns the whole project", r.Kind)
	case old.Question == nil || *old.Question != *r.Question:
		_, err := s.Questions.Lookup(ctx, a.Project, *r.Question)
		return rule, err
	}
	return rule, nil
}

func (s *Service) checkChannels(a change.Actor, names, kept []string) error {
	if len(names) == 0 || len(names) > maxRuleChannels {
		return problem.At("/channels", "must name 1 to %d channels", maxRuleChannels)
	}
	var available []string
	for _, c := range s.Channels {
		if project.Among(c.Projects, a.Project, a.ProjectName) {
			available = append(available, c.Name)
		}
	}
	for i, name := range names {
		at := strict.Pointer("/channels", strconv.Itoa(i))
		switch {
		case slices.Contains(names[:i], name):
			return problem.At(at, "repeats a channel")
		case !slices.Contains(available, name) && !slices.Contains(kept, name):
			return problem.At(at, "must be one of the project's channels, %q; the operator defines them with TRIMSET_ALERT_<NAME>_KIND and _URL", available)
		}
	}
	return nil
}
