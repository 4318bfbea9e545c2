package console

import (
	"cmp"
	"errors"
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/console/chart"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/gate"
)

func (c *Console) showPolicies(v *pageRequest) (any, error) {
	r, err := v.paging()
	if err != nil {
		return nil, err
	}
	return c.Policies.List(v.ctx, v.project(), policy.Filter{State: policy.State(v.Query("state"))}, r)
}

type policyPage struct {
	subject
	Working       bool
	Versions      []policy.View
	Shown, Active *policy.View
	Diff          policy.Diff
	Keys          map[uuid.UUID]string
	Curves        []*chart.Chart
	NoCurve       string // why there is none
	Form          compileForm
}

func (c *Console) showPolicy(v *pageRequest) (any, error) {
	var p policyPage
	done, working, err := c.await(v)
	if err != nil {
		return nil, err
	}
	if done != nil {
		if result := resultOf(v, done); result != nil {
			cleared := compileQuery(func(string) string { return "" })
			return redirect(v.With(append(cleared, "version", result.PolicyID)...)), nil
		}
	}
	p.subject, err = c.subject(v)
	if err != nil || working {
		p.Working = working
		return p, err
	}
	if err := c.findVersions(v, &p); err != nil {
		return nil, err
	}
	if p.Form, err = newCompileForm(v, p.Question, p.Shown); err != nil {
		return nil, err
	}
	err = c.drawCurves(v, &p)
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		p.NoCurve, err = refusal.Detail, nil
	}
	return p, err
}

// findVersions shows the version that the address names, or else the active one, or else the newest.
func (c *Console) findVersions(v *pageRequest, p *policyPage) error {
	versions, errList := c.Policies.List(v.ctx, v.project(), policy.Filter{Question: p.Question.ID, ModelServed: p.Model}, page.Request{Limit: pageSize})
	active, _, errActive := c.Policies.Current(v.ctx, v.project(), p.Question.ID, p.Model)
	if err := errors.Join(errList, errActive); err != nil || len(versions.Items) == 0 {
		return err
	}
	p.Versions, p.Active, p.Shown = versions.Items, active, cmp.Or(active, &versions.Items[0])
	if v.Query("version") != "" {
		id, err := strict.ParseID(v.Query("version"))
		if err != nil {
			return err
		}
		view, err := c.Policies.Get(v.ctx, v.project(), id)
		if err != nil {
			return err
		}
		p.Shown = &view
		if view.Policy.QuestionID != p.Question.ID || view.Policy.ModelServed != p.Model {
			return problem.NotFound.Errorf("that policy is for another question or model")
		}
	}
	var errDiff, errKeys error
	p.Diff, errDiff = c.Policies.Diff(v.ctx, v.project(), p.Shown.Policy.PolicyID, nil)
	p.Keys, errKeys = c.keyNames(v)
	return errors.Join(errDiff, errKeys)
}

// drawCurves uses the fit of the policy that is shown, or else the newest.
func (c *Console) drawCurves(v *pageRequest, p *policyPage) (err error) {
	var f *policy.Fit
	var marked []*policy.View
	if p.Shown != nil && p.Shown.Policy.FitID != nil {
		f, err = c.Learn.Fit(v.ctx, v.project(), *p.Shown.Policy.FitID)
		marked = append(marked, p.Shown)
		if p.Compared() && p.Active.Policy.Metrics != nil {
			marked = append(marked, p.Active)
		}
	} else {
		f, err = c.newestFit(v, p.subject)
	}
	if f == nil || err != nil {
		return err
	}
	rows, err := c.Learn.Curve(v.ctx, v.project(), f, p.Question.Settings.Actions)
	p.Curves = curveCharts(rows, marked)
	return err
}

// Compared reports whether there is an active version beside the one that is shown.
func (p policyPage) Compared() bool {
	return p.Active != nil && p.Active.Policy.PolicyID != p.Shown.Policy.PolicyID
}

// CanRollBack reports whether a version was active before.
func (p policyPage) CanRollBack() bool {
	return slices.ContainsFunc(p.Versions, func(v policy.View) bool { return v.State == policy.Retired })
}

// HeldOut reports whether the shown version was tried on cases that did not choose its thresholds.
func (p policyPage) HeldOut() bool {
	return p.Shown.Policy.Metrics != nil && p.Shown.Policy.Metrics.Eval.N > 0
}

// Measures returns rows of a name and three figures: of the shown version's
// tuning and held-out cases, and of the active version's tuning cases.
func (p policyPage) Measures() (rows [][4]string) {
	var tune, eval, active *gate.Metrics
	if m := p.Shown.Policy.Metrics; m != nil {
		tune, eval = &m.Tune, &m.Eval
	}
	if p.Compared() && p.Active.Policy.Metrics != nil {
		active = &p.Active.Policy.Metrics.Tune
	}
	if tune == nil && active == nil {
		return nil
	}
	for _, m := range phrase.Measures(tune, eval, active) {
		rows = append(rows, [4]string{capital(m.Name), m.Of(tune), m.Of(eval), m.Of(active)})
	}
	return rows
}

// move makes a transition. Approving a draft submits it on the way.
func (c *Console) move(v *pageRequest) (string, error) {
	id, err := strict.ParseID(v.field("policy"))
	if err != nil {
		return "", err
	}
	do := v.field("do")
	view, err := c.Policies.Get(v.ctx, v.project(), id)
	if err == nil && do == "approve" && view.State == policy.Draft {
		_, err = c.Policies.Transition(v.ctx, v.Actor, id, policy.Transition{Action: "submit"})
	}
	if err == nil {
		_, err = c.Policies.Transition(v.ctx, v.Actor, id, policy.Transition{Action: do, Reason: v.field("reason")})
	}
	return v.With("version", id.String(), "done", do), relabel(err, reasonForm)
}

var reasonForm = []fieldset{{Fields: []field{{Pointer: "/reason", Label: "Reason"}}}}

func (c *Console) rollBack(v *pageRequest) (string, error) {
	view, err := c.Policies.Rollback(v.ctx, v.Actor, v.param("q"), policy.Rollback{ModelServed: v.field("model"), Reason: v.field("reason")})
	if err != nil {
		return "", relabel(err, reasonForm)
	}
	return v.With("version", view.Policy.PolicyID.String(), "done", "rollback"), nil
}
