package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/wire"
)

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
	if len(m.Rules) == 2 && contradict(m.Rules[0], m.Rules[1]) {
		return View{}, problem.At("/rules/1/threshold", "overlaps that of the first rule, so an answer could be both accepted and blocked")
	}
	found, err := s.Questions.Find(ctx, a.Project, m.Question)
	if err != nil {
		return View{}, err
	}
	models, err := s.Questions.ModelsServed(ctx, a.Project, found.Question)
	if err != nil {
		return View{}, err
	}
	p := &gate.Policy{
		ModelServed:   m.ModelServed,
		Calibration:   *cmp.Or(m.Calibration, &gate.Calibration{Method: gate.Identity}),
		Rules:         m.Rules,
		OptionActions: m.OptionActions,
		AuditFraction: *cmp.Or(m.AuditFraction, &found.Settings.AuditFraction),
		Guarantee:     gate.Guarantee{Status: gate.NoGuarantee, Reason: "manual"},
	}
	view, err := s.add(ctx, a, found, p, Version{PolicyID: uuid.New()})
	if !slices.Contains(models, m.ModelServed) {
		view.Warnings = append(view.Warnings, fmt.Sprintf("The model %q has never answered this question, so the policy gates nothing yet. These have: %q.", m.ModelServed, models))
	}
	return view, err
}

// contradict reports whether some answer meets both rules, and they act differently.
func contradict(a, b gate.Rule) bool {
	if a.Op == gate.AtLeast {
		a, b = b, a
	}
	return a.Action != b.Action && a.Scalar == b.Scalar && (a.Op == b.Op || a.Threshold > b.Threshold)
}

// A Compiled is a policy as the compiler makes it.
type Compiled struct {
	Policy       *gate.Policy // without its id, question, version, time and fingerprint
	Warnings     []string
	LabelSources []LabelSource
	Baseline     Baseline
	Learned      *drift.Reading
	Fit          gate.Calibration
	Batches      []uuid.UUID
	Refit        bool      // submit it at once, in place of the last refit's proposal
	ID           uuid.UUID // a repeat with the same one adds nothing; zero for a new one
}

// A LabelSource is the share of a policy's labels that one key sent from one source.
type LabelSource struct {
	Source string    `json:"source"`
	KeyID  uuid.UUID `json:"key_id"`
	Share  float64   `json:"share"`
}

// CreateCompiled stores a compiled policy as a draft or a proposal. It does not
// change c.Policy.
func (s *Service) CreateCompiled(ctx context.Context, a change.Actor, f question.Found, c Compiled) (View, error) {
	v := Version{
		PolicyID: cmp.Or(c.ID, uuid.New()), Warnings: c.Warnings, LabelSources: c.LabelSources, Baseline: &c.Baseline,
		Batches: c.Batches, Refit: c.Refit,
	}
	_, err := db.Update(ctx, s.DB, learnedKey(a.Project, v.PolicyID), func(l *learned, exists bool) error {
		if !exists {
			*l = learned{"policy_sample/1", c.Learned, &c.Fit}
		}
		return nil
	})
	if err != nil {
		return View{}, fmt.Errorf("storing the sample of policy %s: %w", v.PolicyID, err)
	}
	return s.add(ctx, a, f, new(*c.Policy), v)
}

var errListed = errors.New("the policy is in its history already")

// add gives p its identity and stores it as the next version, v.
func (s *Service) add(ctx context.Context, a change.Actor, f question.Found, p *gate.Policy, v Version) (View, error) {
	p.PolicyID, p.QuestionID, p.Type = v.PolicyID, f.Question.ID(), f.Question.Type()
	p.QuestionName = cmp.Or(f.Entry.Name, f.AskedAs)
	var stored *gate.Policy
	err := s.update(ctx, a.Project, p.QuestionID, p.ModelServed, func(h *History) (err error) {
		if _, err := h.version(v.PolicyID); err == nil {
			return errListed
		}
		if len(h.Versions) >= maxVersions {
			return problem.Invalid.Errorf("a question has at most %d policies for one model", maxVersions)
		}
		p.Version, p.CreatedAt = len(h.Versions)+1, change.Now()
		if err := cmp.Or(p.Seal(), p.Validate(), p.Fits(f.Question)); err != nil {
			return problem.Invalid.Errorf("%v", err)
		}
		stored, err = s.store(ctx, a.Project, p)
		if err != nil {
			return fmt.Errorf("storing policy %s: %w", p.PolicyID, err)
		}
		v.State, v.Events = Draft, []Event{{To: Draft, KeyID: a.KeyID, At: stored.CreatedAt}}
		v.AuditFraction, v.Recheck = &stored.AuditFraction, Sound
		if v.Refit {
			h.supersede(v.PolicyID, a.KeyID)
			v.move(Proposed, a.KeyID, "")
		}
		h.Versions = append(h.Versions, v)
		return nil
	})
	if errors.Is(err, errListed) {
		return s.Get(ctx, a.Project, v.PolicyID)
	}
	if err != nil {
		return View{}, err
	}
	return s.announce(ctx, stored, &v, change.Change{Actor: a, Action: "policy.create", After: stored})
}

// supersede rejects the proposals of earlier refits. One that someone has approved stays.
func (h *History) supersede(by, keyID uuid.UUID) {
	for i := range h.Versions {
		if v := &h.Versions[i]; v.Refit && v.State == Proposed {
			v.move(Rejected, keyID, "superseded by "+by.String())
		}
	}
}

// store writes p ahead of the history that will list it, and returns the policy
// that is then stored. One left under the same id by another attempt is replaced
// only if its version number has gone to another policy, since no history can
// list it then. Otherwise it may be in use by now, and must not change.
func (s *Service) store(ctx context.Context, project uuid.UUID, p *gate.Policy) (*gate.Policy, error) {
	stored, err := db.Update(ctx, s.DB, Key(project, p.PolicyID), func(stored *gate.Policy, _ bool) error {
		if stored.Version < p.Version {
			*stored = *p
		}
		return nil
	})
	return &stored, err
}
