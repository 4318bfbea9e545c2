package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/control/strict"
	"trimset.dev/trimset/gate"
)

const (
	compileJob = "compile"

	defaultAuditFraction = 0.02
	maxAuditFraction     = 0.5
)

// A CompileRequest asks for a policy that meets a target.
type CompileRequest struct {
	ModelServed   string       `json:"model_served"`
	Target        *gate.Target `json:"target,omitempty"`      // else the question's
	FitID         *uuid.UUID   `json:"fit_id,omitempty"`      // else a new fit is made
	WindowDays    *int         `json:"window_days,omitempty"` // else the fit's window, or the question's
	AuditFraction *float64     `json:"audit_fraction,omitempty"`
}

// A compileOrder is the parameters of a job. Its draw is the one to tune on.
type compileOrder struct {
	fitOrder
	FitExists     bool        `json:"fit_exists"`
	AskedAs       string      `json:"asked_as"`
	PolicyID      uuid.UUID   `json:"policy_id"`
	Target        gate.Target `json:"target"`
	AuditFraction *float64    `json:"audit_fraction"`
}

// StartCompile starts a job that makes a draft policy.
func (s *Service) StartCompile(ctx context.Context, a change.Actor, ref string, r CompileRequest) (job.Job, error) {
	checkAudit := func(share float64) error { return strict.Range("/audit_fraction", share, 0, maxAuditFraction) }
	if err := cmp.Or(checkWindow(r.WindowDays), strict.Optional(r.AuditFraction, checkAudit)); err != nil {
		return job.Job{}, err
	}
	g, err := s.requested(ctx, a.Project, ref, r.ModelServed)
	if err != nil {
		return job.Job{}, err
	}
	target := cmp.Or(r.Target, g.settings.Target)
	if err := g.check(target); err != nil {
		return job.Job{}, err
	}
	o := compileOrder{
		fitOrder: g.order(r.WindowDays, defaultSeed), AskedAs: g.AskedAs, PolicyID: uuid.New(), Target: *target, AuditFraction: r.AuditFraction,
	}
	if r.FitID != nil {
		f, err := s.choose(ctx, g, r.FitID)
		if err != nil {
			return job.Job{}, err
		}
		o.FitID, o.FitExists, o.Draw.Seed = f.ID, true, f.Provenance.Seed
		if r.WindowDays == nil {
			o.Draw = f.draw()
		}
	}
	return s.start(ctx, a, compileJob, o)
}

// check returns a problem unless the group can be compiled for the target.
func (g *group) check(target *gate.Target) error {
	if target == nil {
		return problem.At("/target", "is required, since the question's settings have none")
	}
	if err := target.Validate(); err != nil {
		return problem.At("/target", "is not valid: %v", err)
	}
	if err := compile.CheckTarget(g.Question, g.actions(), *target); err != nil {
		return problem.Invalid.Errorf("%v", err)
	}
	return nil
}

func (s *Service) runCompile(ctx context.Context, a change.Actor, o compileOrder) (any, error) {
	g, err := s.group(ctx, a.Project, o.QuestionID, o.ModelServed)
	if err != nil {
		return nil, err
	}
	g.AskedAs = o.AskedAs
	// The settings may have changed while the job waited.
	if err := g.check(&o.Target); err != nil {
		return nil, err
	}
	items, err := sample.Load(ctx, s.DB, g.spec(o.Draw))
	if err != nil {
		return nil, err
	}
	f, err := s.fitFor(ctx, g, o, items)
	if err != nil {
		return refusal(ctx, err, items)
	}
	compiled, err := g.compile(ctx, f, items, o.Target)
	if err != nil {
		return refusal(ctx, err, items)
	}
	compiled.ID = o.PolicyID
	_, suspended, err := s.standing(ctx, g)
	if err != nil {
		return nil, err
	}
	if suspended {
		compiled.Warnings = append(compiled.Warnings, "The active policy is suspended. If these labels are from before the shift, this one will be suspended too: "+
			"label recent traffic, and compile on a window that holds only that.")
	}
	if o.AuditFraction != nil {
		compiled.Policy.AuditFraction = *o.AuditFraction
	}
	_, err = s.Policies.CreateCompiled(ctx, a, g.Found, compiled)
	return result{PolicyID: &o.PolicyID}, err
}

// fitFor returns the order's fit. A new one is stored even if no policy comes
// of it, so that the caller can simulate what could be had.
func (s *Service) fitFor(ctx context.Context, g *group, o compileOrder, items *sample.Sample) (*Fit, error) {
	if o.FitExists {
		return s.Fit(ctx, g.project, o.FitID)
	}
	f, err := g.fit(ctx, o.fitOrder, items)
	if err == nil {
		return s.store(ctx, g.project, f)
	}
	if forFit, ok := errors.AsType[*compile.NotEnoughLabelsError](err); ok {
		// Whoever gathers what a fit takes should not then be told to gather more.
		_, raw := compile.Compile(ctx, g.input(items, gate.Calibration{Method: gate.Identity}), o.Target)
		if forTarget, ok := errors.AsType[*compile.NotEnoughLabelsError](raw); ok && forTarget.Need > forFit.Need {
			forFit.Need = forTarget.Need
			forFit.Detail += fmt.Sprintf(" This target takes about %d.", forTarget.Need)
		}
	}
	return nil, err
}

// compile tunes on items, which must have been split with the fit's seed.
func (g *group) compile(ctx context.Context, f *Fit, items *sample.Sample, target gate.Target) (policy.Compiled, error) {
	r, err := compile.Compile(ctx, g.input(items, f.Calibration), target)
	if err != nil {
		return policy.Compiled{}, err
	}
	// Over another default, a 0 that was set differs from one that was not.
	set, err := g.Entry.Set.Over(question.Settings{AuditFraction: defaultAuditFraction})
	c := policy.Compiled{Warnings: r.Warnings, Policy: &gate.Policy{
		ModelServed: g.model, Calibration: f.Calibration, Rules: r.Rules, Segments: r.Segments, OptionCount: r.OptionCount, OptionActions: r.OptionActions, AuditFraction: set.AuditFraction,
		Guarantee: r.Guarantee, FitID: &f.ID, Target: &target, Metrics: &r.Metrics,
	}}
	c.Baseline = policy.Baseline{Window: items.Window, ECE: f.Metrics.Calibrated.ECEEqualMass}
	c.Learned = drift.ReadSample(g.Question, c.Policy, items.All())
	for _, source := range items.LabelSources {
		c.LabelSources = append(c.LabelSources, policy.LabelSource(source))
	}
	return c, err
}
