package policy

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

// A ViolatedError says that the newest labels are against a policy's rules.
type ViolatedError struct {
	Proof *violation.Proof
	since time.Time // from when the rules' sample was drawn
}

func (e *ViolatedError) Error() string {
	return fmt.Sprintf("On recent labels these rules break their target: %s. %s", e.Proof, e.wayOut())
}

// wayOut never names a time that the sample began at already, which would give the same rules again.
func (e *ViolatedError) wayOut() string {
	found := e.Proof.Span
	if !found.From.IsZero() && !found.Lasting().After(e.since) {
		found.Ended = slices.MinFunc([]time.Time{found.To, change.Now()}, time.Time.Compare)
	}
	return wayOut(&found)
}

func wayOut(found *violation.Span) string {
	if found == nil || found.From.IsZero() {
		return "Compile a new one on the labels as they are now."
	}
	return fmt.Sprintf("Label the traffic since then, and compile on that alone: run trimset compile with --since %s, or give since in the API.",
		found.Lasting().Format(time.RFC3339))
}

// Try fails with a *ViolatedError if p, which need not be stored, has a risk
// target that the group's newest labels prove it to miss, or those on which
// the history's last violation was found.
func (s *Service) Try(ctx context.Context, g store.Group, h *History, p *gate.Policy, grounds violation.Grounds) error {
	if p.Target == nil || p.Target.Kind != "risk" {
		return nil
	}
	prover := violation.Prover{Store: store.New(s.DB), Group: g, Policy: p, Grounds: grounds}
	proof, err := prover.Newest(ctx, change.Now(), time.Time{})
	if proof == nil && err == nil && h.Violation != nil {
		proof, err = prover.Again(ctx, *h.Violation)
	}
	if proof == nil && err == nil && p.Version != 0 { // stored, so its sample's labels may have been corrected
		proof, err = prover.Tuned(ctx)
	}
	if proof != nil {
		return &ViolatedError{proof, grounds.Since}
	}
	return err
}

// admit returns a problem if a compiled version must not come into force: what
// it was made from is no longer what the question means, or has been shown false.
func (s *Service) admit(ctx context.Context, project uuid.UUID, f question.Found, h *History, p *gate.Policy) error {
	v := &h.Versions[p.Version-1]
	if err := s.barred(ctx, project, f, h, p); err != nil || v.Baseline == nil {
		return err
	}
	err := s.Try(ctx, store.Group{Project: project, Question: f.Question, Model: p.ModelServed}, h, p, v.Baseline.Grounds)
	if violated, ok := errors.AsType[*ViolatedError](err); ok {
		return inadmissible(p, "on recent labels %s. %s", violated.Proof, violated.wayOut())
	}
	return err
}

func inadmissible(p *gate.Policy, format string, args ...any) error {
	return problem.IllegalTransition.Errorf("policy v%d cannot be made active: %s", p.Version, fmt.Sprintf(format, args...))
}

// barred is the part of admit that reads no labels.
func (s *Service) barred(ctx context.Context, project uuid.UUID, f question.Found, h *History, p *gate.Policy) error {
	v := &h.Versions[p.Version-1]
	if v.Baseline == nil {
		return nil
	}
	if v.Cause(drift.PolicyViolation) != nil {
		return inadmissible(p, "labels showed that it breaks its guarantee. %s", wayOut(h.Violation))
	}
	if !compile.Agrees(p, f.Question, f.Settings.Actions.Compile()) {
		return inadmissible(p, "the question's actions have changed since it was compiled. Compile a new one.")
	}
	if p.Second != nil && f.Settings.Cascade.Model == nil {
		return inadmissible(p, noCascade)
	}
	if p.Second != nil && !reflect.DeepEqual(f.Settings.Cascade, v.Baseline.Cascade) {
		return inadmissible(p, "the question's cascade has changed since it was compiled for %q. Set that back, or compile a new one.", p.Second.ModelServed)
	}
	withdrawn, err := s.Batches.Withdrawn(ctx, project, v.Batches)
	if err != nil {
		return err
	}
	if len(withdrawn) > 0 {
		return inadmissible(p, "it rests on the batch %q, which was withdrawn. Compile a new one.", withdrawn[0])
	}
	return s.checkTag(ctx, project, p)
}

// CheckChange returns a problem if a question has an active policy that would
// go on gating as if its settings had not changed.
func (s *Service) CheckChange(ctx context.Context, project uuid.UUID, c question.Change) error {
	moved := c.From.ID() != c.To.ID()
	if !moved && !c.Cascade && reflect.DeepEqual(c.Was, c.Is) {
		return nil
	}
	governed, err := s.Governed(ctx, project)
	if err != nil {
		return err
	}
	for _, h := range governed {
		if h.QuestionID != c.From.ID() && h.QuestionID != c.To.ID() {
			continue
		}
		p, err := s.load(ctx, project, h.Active().PolicyID)
		if err != nil {
			return err
		}
		setting := "actions"
		switch {
		case moved && h.QuestionID == c.From.ID():
			setting = "options_vary"
		case c.Cascade && p.Second != nil:
			setting = "cascade"
		case c.Was.HighMeans != nil && !reflect.DeepEqual(c.Was.HighMeans, c.Is.HighMeans) && compile.Agrees(p, c.From, c.Was.Compile()):
			setting = "actions.high_means"
		case h.Active().Baseline == nil, compile.Agrees(p, c.To, c.Is.Compile()):
			continue // a hand-written policy was not made from the settings
		}
		return problem.IllegalTransition.Errorf("%s cannot change while policy v%d for %q is active, which would go on gating as before; "+
			"retire it first (trimset policies retire %s), and then compile a new one", setting, p.Version, p.ModelServed, p.PolicyID)
	}
	return nil
}
