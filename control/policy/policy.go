// Package policy stores policies and takes them through their states. A policy
// never changes once made, and at most one is active for a question and model.
package policy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/control/strict"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

const (
	maxVersions  = 5000
	maxReasonLen = 1000
)

// A Service reads and changes policies.
type Service struct {
	DB        *db.DB
	Questions *question.Service
	Changed   change.Hook

	writers sync.Map // by project id, a *semaphore.Weighted of size 1
}

// update edits the history of p. A project's writers on one gateway take turns,
// which costs far less than having all but one of them lose a swap and retry.
func (s *Service) update(ctx context.Context, project uuid.UUID, p *gate.Policy, edit func(*History) error) (History, error) {
	stored, _ := s.writers.LoadOrStore(project, semaphore.NewWeighted(1))
	turn := stored.(*semaphore.Weighted)
	if err := turn.Acquire(ctx, 1); err != nil {
		return History{}, fmt.Errorf("waiting for other changes to policies: %w", err)
	}
	defer turn.Release(1)
	return db.Update(ctx, s.DB, historyKey(project, p), func(h *History, _ bool) error {
		h.Schema, h.QuestionID, h.ModelServed = "policy_history/1", p.QuestionID, p.ModelServed
		return edit(h)
	})
}

// A Manual is a policy as someone writes it by hand.
type Manual struct {
	Question      string            `json:"question"` // a name or an id
	ModelServed   string            `json:"model_served"`
	Rules         []gate.Rule       `json:"rules"`
	Calibration   *gate.Calibration `json:"calibration,omitempty"`
	OptionActions []wire.Label      `json:"option_actions,omitempty"`
	AuditFraction *float64          `json:"audit_fraction,omitempty"` // else the question's
}

// Create stores a hand-written policy as a draft. It has no guarantee.
func (s *Service) Create(ctx context.Context, a change.Actor, m Manual) (View, error) {
	if err := strict.Line("/model_served", m.ModelServed, 1, wire.MaxModelLen); err != nil {
		return View{}, err
	}
	found, err := s.Questions.Find(ctx, a.Project, m.Question)
	if err != nil {
		return View{}, err
	}
	settings, err := found.Entry.Settings(found.Question)
	if err != nil {
		return View{}, err
	}
	models, err := s.Questions.ModelsServed(ctx, a.Project, found.Question)
	if err != nil {
		return View{}, err
	}
	view, err := s.draft(ctx, a, found, &gate.Policy{
		ModelServed:   m.ModelServed,
		Calibration:   *cmp.Or(m.Calibration, &gate.Calibration{Method: gate.Identity}),
		Rules:         m.Rules,
		OptionActions: m.OptionActions,
		AuditFraction: *cmp.Or(m.AuditFraction, &settings.AuditFraction),
		Guarantee:     gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"},
	})
	if !slices.Contains(models, m.ModelServed) {
		view.Warnings = append(view.Warnings, fmt.Sprintf("The model %q has never answered this question, so the policy gates nothing yet. These have: %q.", m.ModelServed, models))
	}
	return view, err
}

// draft gives p its identity and stores it as the next version.
func (s *Service) draft(ctx context.Context, a change.Actor, f question.Found, p *gate.Policy) (View, error) {
	p.PolicyID, p.QuestionID, p.Type = uuid.New(), f.Question.ID(), f.Question.Type()
	p.QuestionName = cmp.Or(f.Entry.Name, f.AskedAs)
	body := db.Document{Key: Key(a.Project, p.PolicyID)}
	h, err := s.update(ctx, a.Project, p, func(h *History) (err error) {
		if len(h.Versions) >= maxVersions {
			return problem.Invalid.Errorf("a question has at most %d policies for one model", maxVersions)
		}
		p.Version, p.CreatedAt = len(h.Versions)+1, change.Now()
		if err := cmp.Or(p.Seal(), p.Validate(), p.Fits(f.Question)); err != nil {
			return problem.Invalid.Errorf("%v", err)
		}
		// A lost race writes the body again with the next version number.
		// Nobody can have read it, since no history lists it yet.
		if body.Body, err = json.Marshal(p); err == nil {
			body, err = s.DB.Swap(ctx, body)
		}
		if err != nil {
			return fmt.Errorf("storing policy %s: %w", p.PolicyID, err)
		}
		h.Versions = append(h.Versions, Version{
			PolicyID: p.PolicyID, State: Draft, Events: []Event{{To: Draft, KeyID: a.KeyID, At: p.CreatedAt}},
		})
		return nil
	})
	if err != nil {
		return View{}, err
	}
	view := h.Versions[p.Version-1].view(p)
	return view, s.Changed(ctx, change.Change{Actor: a, Action: "policy.create", Target: p.PolicyID.String(), After: p})
}

// A Transition asks for a policy's next state.
type Transition struct {
	Action string `json:"action"`
	Reason string `json:"reason,omitempty"`
}

func (t Transition) validate() error {
	switch {
	case steps[t.Action].needsReason && strings.TrimSpace(t.Reason) == "":
		return problem.At("/reason", "is required to %s a policy", t.Action)
	case utf8.RuneCountInString(t.Reason) > maxReasonLen:
		return problem.At("/reason", "must have at most %d characters", maxReasonLen)
	}
	return strict.OneOf("/action", t.Action, slices.Sorted(maps.Keys(steps))...)
}

// Transition moves a policy to another state.
func (s *Service) Transition(ctx context.Context, a change.Actor, id uuid.UUID, t Transition) (View, error) {
	if err := t.validate(); err != nil {
		return View{}, err
	}
	p, err := s.load(ctx, a.Project, id)
	if err != nil {
		return View{}, err
	}
	var toPin question.Found
	if t.Action == "activate" {
		if toPin, err = s.Questions.Find(ctx, a.Project, p.QuestionID); err != nil {
			return View{}, err
		}
		toPin.AskedAs = cmp.Or(p.QuestionName, toPin.AskedAs)
	}
	var before, after Version
	_, err = s.update(ctx, a.Project, p, func(h *History) error {
		v, err := h.version(id)
		if err != nil {
			return err
		}
		before = *v
		if err := h.apply(v, t, a.KeyID); err != nil {
			return err
		}
		after = *v
		if t.Action != "activate" {
			return nil
		}
		// The pin goes first, because it can be repeated and activating cannot.
		return s.Questions.Pin(ctx, a, toPin)
	})
	if err != nil {
		return View{}, err
	}
	return after.view(p), s.Changed(ctx, change.Change{
		Actor: a, Action: "policy." + t.Action, Target: id.String(), Before: before, After: after,
	})
}
