// Package policy compiles and stores policies, and takes them through their states.
// A policy never changes once made, and at most one is active for a question and model.
package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/question"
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
	Batches   *batch.Service
	Changed   change.Hook

	observer Observer
	writers  sync.Map // by project id, a *semaphore.Weighted of size 1
}

// An Observer hears of each change to a policy once it is in effect, with the state that it left.
type Observer func(context.Context, change.Change, *gate.Policy, *Version)

// Observe sets the observer. It comes before any other use.
func (s *Service) Observe(o Observer) { s.observer = o }

// update edits the history of a question and model. A project's writers on one gateway go one at a time,
// which costs far less than having all but one of them lose a swap and retry.
func (s *Service) update(ctx context.Context, project uuid.UUID, questionID, model string, edit func(*History) error) error {
	stored, _ := s.writers.LoadOrStore(project, semaphore.NewWeighted(1))
	lock := stored.(*semaphore.Weighted)
	if err := lock.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("waiting for other changes to policies: %w", err)
	}
	defer lock.Release(1)
	_, err := db.Update(ctx, s.DB, historyKey(project, questionID, model), func(h *History, _ bool) error {
		h.Schema, h.QuestionID, h.ModelServed = "policy_history/1", questionID, model
		return edit(h)
	})
	return err
}

var errMoot = errors.New("it changes nothing")

// amend lets edit change p's version, and announces that as the action which it
// returns, unless it fails with errMoot.
func (s *Service) amend(ctx context.Context, a change.Actor, p *gate.Policy, edit func(*History, *Version) (action string, err error)) (View, error) {
	c := change.Change{Actor: a}
	var after Version
	err := s.update(ctx, a.Project, p.QuestionID, p.ModelServed, func(h *History) error {
		v, err := h.version(p.PolicyID)
		if err != nil {
			return err
		}
		before := *v
		before.SuspendedBy, before.Suspensions = slices.Clone(v.SuspendedBy), slices.Clone(v.Suspensions)
		c.Action, err = edit(h, v)
		c.Before, c.After, after = before, *v, *v
		return err
	})
	switch {
	case errors.Is(err, errMoot):
		return View{}, nil
	case err != nil:
		return View{}, fmt.Errorf("changing policy %s: %w", p.PolicyID, err)
	}
	return s.announce(ctx, p, &after, c)
}

// A Transition asks for a policy's next state.
type Transition struct {
	Action string `json:"action"`
	Reason string `json:"reason,omitempty"`

	// What the caller was shown. If either is given and has changed, the request is refused.
	IfActive      *int        `json:"if_active,omitempty"` // the active version, or 0 for none
	IfSuspendedBy []uuid.UUID `json:"if_suspended_by,omitempty"`
}

func (t Transition) validate() error {
	return cmp.Or(
		validateReason(t.Reason, t.Action, steps[t.Action].needsReason),
		strict.OneOf("/action", t.Action, slices.Sorted(maps.Keys(steps))...),
	)
}

func validateReason(reason, action string, required bool) error {
	switch {
	case required && strings.TrimSpace(reason) == "":
		return problem.At("/reason", "is required to %s a policy", action)
	case utf8.RuneCountInString(reason) > maxReasonLen:
		return problem.At("/reason", "must have at most %d characters", maxReasonLen)
	}
	return nil
}

// Transition moves a policy to another state.
func (s *Service) Transition(ctx context.Context, a change.Actor, id uuid.UUID, t Transition) (View, error) {
	if err := t.validate(); err != nil {
		return View{}, err
	}
	p, h, err := s.withHistory(ctx, a.Project, id)
	if err != nil {
		return View{}, err
	}
	if err := h.expectActive(t.IfActive); err != nil {
		return View{}, err
	}
	var toPin question.Found
	admitted := h.Versions[p.Version-1].State == Approved
	if t.Action == "activate" {
		toPin, err = s.Questions.Find(ctx, a.Project, p.QuestionID)
		if err != nil {
			return View{}, err
		}
		// This may take seconds, so it does not hold up the project's other writers.
		if admitted {
			if err := s.admit(ctx, a.Project, toPin, h, p); err != nil {
				return View{}, err
			}
		}
	}
	return s.amend(ctx, a, p, func(h *History, v *Version) (string, error) {
		if t.Action == "activate" && v.State == Approved && !admitted {
			return "", problem.IllegalTransition.Errorf("the policy was approved only after this request was made; try again")
		}
		if err := h.expect(v, t); err != nil {
			return "", err
		}
		err := h.apply(v, t, a.KeyID)
		if err == nil && t.Action == "activate" {
			err = s.pin(ctx, a, toPin, p)
		}
		return "policy." + t.Action, err
	})
}

// A Rollback asks for the policy that was active before.
type Rollback struct {
	ModelServed string `json:"model_served"`
	Reason      string `json:"reason"`

	// What the caller was shown. If either is given and has changed, the request is refused.
	IfActive  *int `json:"if_active,omitempty"`  // the active version, or 0 for none
	ToVersion *int `json:"to_version,omitempty"` // the one before it
}

// Rollback retires the active policy of a question, given by name or id, and
// activates the one before it. Each rollback goes one further back, so it never
// returns to a policy that was rolled back.
func (s *Service) Rollback(ctx context.Context, a change.Actor, ref string, r Rollback) (View, error) {
	err := cmp.Or(strict.Line("/model_served", r.ModelServed, 1, wire.MaxModelLen), validateReason(r.Reason, "roll back", true))
	if err != nil {
		return View{}, err
	}
	found, err := s.Questions.Find(ctx, a.Project, ref)
	if err != nil {
		return View{}, err
	}
	p, err := s.admitEarlier(ctx, a.Project, found, r)
	if err != nil {
		return View{}, err
	}
	return s.amend(ctx, a, p, func(h *History, v *Version) (string, error) {
		if err := h.expectActive(r.IfActive); err != nil {
			return "", err
		}
		if err := h.rollBack(v, a.KeyID, r.Reason); err != nil {
			return "", err
		}
		return "policy.rollback", s.pin(ctx, a, found, p)
	})
}

// admitEarlier returns the policy that a rollback would activate, if it may be.
func (s *Service) admitEarlier(ctx context.Context, project uuid.UUID, f question.Found, r Rollback) (*gate.Policy, error) {
	h, err := s.History(ctx, project, f.Question.ID(), r.ModelServed)
	if err != nil {
		return nil, err
	}
	if len(h.Versions) == 0 { // A policy may be written for a model that has yet to answer.
		if err := s.Questions.CheckModel(ctx, project, f.Question, r.ModelServed); err != nil {
			return nil, err
		}
	}
	v, _, err := h.earlier()
	if err := cmp.Or(h.expectActive(r.IfActive), err); err != nil {
		return nil, err
	}
	if r.ToVersion != nil && *r.ToVersion != h.number(v) {
		return nil, problem.IllegalTransition.Errorf("nothing was done, because a rollback would now activate v%d, and not v%d", h.number(v), *r.ToVersion)
	}
	p, err := s.load(ctx, project, v.PolicyID)
	if err != nil {
		return nil, err
	}
	return p, s.admit(ctx, project, f, h, p)
}

// pin gives the question of p its name. It goes ahead of the swap that activates
// p, because it can be repeated and activating cannot.
func (s *Service) pin(ctx context.Context, a change.Actor, f question.Found, p *gate.Policy) error {
	f.AskedAs = cmp.Or(p.QuestionName, f.AskedAs)
	return s.Questions.Pin(ctx, a, f)
}

// announce puts a stored change to p into effect, and returns p's view.
func (s *Service) announce(ctx context.Context, p *gate.Policy, v *Version, c change.Change) (View, error) {
	c.Target = p.PolicyID.String()
	if err := s.Changed(ctx, c); err != nil {
		return View{}, err
	}
	if s.observer != nil {
		s.observer(ctx, c, p, v)
	}
	return s.viewer(c.Actor.Project).view(ctx, p, v)
}
