package policy

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/job"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/gate"
)

const (
	compileJob = "compile"

	maxAuditFraction = 0.5
)

// A CompileRequest asks for a policy that meets a target.
type CompileRequest struct {
	ModelServed   string       `json:"model_served"`
	Target        *gate.Target `json:"target,omitempty"`      // else the question's
	FitID         *uuid.UUID   `json:"fit_id,omitempty"`      // else a new fit is made
	WindowDays    *int         `json:"window_days,omitempty"` // else the fit's window, or the question's
	Since         *time.Time   `json:"since,omitempty"`       // nothing older counts
	AuditFraction *float64     `json:"audit_fraction,omitempty"`

	// Actions is a merge patch of the question's. It holds for the compile, and is saved only with a draft.
	Actions json.RawMessage `json:"actions,omitempty"`

	SecondModelServed string `json:"second_model_served,omitempty"` // else the name that the cascade's model last answered under
}

// A compileOrder is the parameters of a job. Its draw is the one to tune on.
type compileOrder struct {
	fitOrder
	FitExists     bool        `json:"fit_exists"`
	AskedAs       string      `json:"asked_as"`
	PolicyID      uuid.UUID   `json:"policy_id"`
	Target        gate.Target `json:"target"`
	AuditFraction *float64    `json:"audit_fraction"`

	Actions json.RawMessage `json:"actions,omitempty"`
}

// StartCompile starts a job that makes a draft policy.
func (s *Learner) StartCompile(ctx context.Context, a change.Actor, ref string, r CompileRequest) (job.Job, error) {
	checkAudit := func(share float64) error { return strict.Range("/audit_fraction", share, 0, maxAuditFraction) }
	if err := cmp.Or(checkWindow(r.WindowDays, r.Since), strict.Optional(r.AuditFraction, checkAudit)); err != nil {
		return job.Job{}, err
	}
	g, err := s.requested(ctx, a.Project, ref, r.ModelServed)
	if err != nil {
		return job.Job{}, err
	}
	if string(r.Actions) == "null" {
		r.Actions = nil
	}
	if err := s.suppose(ctx, a, g, r.Actions); err != nil {
		return job.Job{}, err
	}
	target := cmp.Or(r.Target, g.Settings.Target)
	if err := s.check(ctx, a, g, target); err != nil {
		return job.Job{}, err
	}
	o := compileOrder{
		fitOrder: g.order(r.WindowDays, r.Since, defaultSeed), AskedAs: g.AskedAs, PolicyID: uuid.New(), Target: *target, AuditFraction: r.AuditFraction,
		Actions: r.Actions,
	}
	if r.FitID != nil && target.Joint {
		return job.Job{}, problem.At("/fit_id", "must be left out for a joint target, which reads both models' own probabilities")
	}
	if r.FitID != nil {
		f, err := s.choose(ctx, g, r.FitID)
		if err != nil {
			return job.Job{}, err
		}
		o.FitID, o.FitExists, o.Draw.Seed = f.ID, true, f.Provenance.Seed
		if r.WindowDays == nil && r.Since == nil {
			o.Draw = f.draw()
		}
	}
	o.Draw.Second, err = s.second(ctx, g, target, r.SecondModelServed)
	if err != nil {
		return job.Job{}, err
	}
	return s.Jobs.Submit(ctx, a, "compile.start", compileJob, o)
}

// check returns a problem unless the group can be compiled for the target.
func (s *Learner) check(ctx context.Context, a change.Actor, g *group, target *gate.Target) error {
	if target == nil {
		return problem.At("/target", "is required, since the question's settings have none")
	}
	if err := target.Validate(); err != nil {
		return problem.At("/target", "is not valid: %v", err)
	}
	if err := compile.CheckTarget(g.Question, g.Settings.Actions.Compile(), *target); err != nil {
		return problem.Invalid.Errorf("%v", err)
	}
	if target.By == nil || target.By.Tag == "" {
		return nil
	}
	p, err := s.Projects.Get(ctx, a)
	if err == nil && !p.Settings.Privacy.Stores(target.By.Tag) {
		return problem.At("/target/by/tag", "is not in the project's privacy.tag_allowlist, so no decision is stored with it")
	}
	return err
}

func (s *Learner) runCompile(ctx context.Context, a change.Actor, o compileOrder) (any, error) {
	g, err := s.group(ctx, a.Project, o.QuestionID, o.ModelServed)
	if err != nil {
		return nil, err
	}
	g.AskedAs = o.AskedAs
	if err := s.suppose(ctx, a, g, o.Actions); err != nil {
		return nil, err
	}
	// The settings may have changed while the job waited.
	if err := s.check(ctx, a, g, &o.Target); err != nil {
		return nil, err
	}
	t := tuning{group: g, target: o.Target, useMap: o.FitExists}
	compiled, err := s.compile(ctx, &t, o)
	if err != nil {
		return refusal(ctx, err, t.sample)
	}
	compiled.ID = o.PolicyID
	if drifted(g.history().Active()) {
		compiled.Warnings = append(compiled.Warnings, shiftWarning)
	}
	if g.Settings.Cascade.Model != nil && !o.Target.InCascade() {
		compiled.Warnings = append(compiled.Warnings, chainedWarning)
	}
	newer, err := s.Questions.Reworded(ctx, a.Project, g.Found)
	if err != nil {
		return nil, err
	}
	if newer != "" {
		compiled.Warnings = append(compiled.Warnings, fmt.Sprintf("The name has since been asked with another wording or other options, %s, "+
			"which this policy does not gate. To gate those calls, compile that id.", newer))
	}
	if o.AuditFraction != nil {
		compiled.Policy.AuditFraction = *o.AuditFraction
	}
	_, err = s.Policies.CreateCompiled(ctx, a, g.Found, compiled)
	if err == nil && o.Actions != nil {
		_, err = s.Questions.Patch(ctx, a, o.QuestionID, actionsPatch(o.Actions))
	}
	return result{PolicyID: &o.PolicyID}, err
}

func actionsPatch(actions json.RawMessage) question.Patch {
	return question.Patch{Settings: fmt.Appendf(nil, `{"actions":%s}`, actions)}
}

// suppose gives the group the actions that a patch would leave, and saves nothing.
func (s *Learner) suppose(ctx context.Context, a change.Actor, g *group, patch json.RawMessage) error {
	if patch == nil {
		return nil
	}
	settings, err := s.Questions.Preview(ctx, a, g.Question.ID(), actionsPatch(patch))
	g.Settings.Actions = settings.Actions
	return err
}

// compile stores a new fit even if no policy comes of it, so that the caller can simulate what could be had.
func (s *Learner) compile(ctx context.Context, t *tuning, o compileOrder) (c Compiled, err error) {
	t.sample, err = s.load(ctx, t.group, o.Draw, &o.Target)
	if err != nil {
		return c, err
	}
	if o.FitExists {
		t.fit, err = s.Fit(ctx, t.project, o.FitID)
	} else {
		t.fit, err = t.newFit(ctx, o.fitOrder, t.sample, &o.Target)
		if err == nil {
			t.fit, err = s.store(ctx, t.project, t.fit)
		}
	}
	if err != nil {
		return c, err
	}
	return s.tune(ctx, *t)
}
