package console

import (
	"cmp"
	"errors"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/console/chart"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/gate"
)

type policiesPage struct {
	page.List[policy.View]
	Names map[string]string
}

func (c *Console) showPolicies(v *pageRequest) (any, error) {
	r, err := v.paging()
	if err != nil {
		return nil, err
	}
	list, err := c.Policies.List(v.ctx, v.project(), policy.Filter{State: policy.State(v.Query("state"))}, r)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, view := range list.Items {
		ids = append(ids, view.Policy.QuestionID)
	}
	names, err := c.Questions.Names(v.ctx, v.project(), ids)
	return policiesPage{list, names}, err
}

type policyPage struct {
	subject
	Working       bool
	Versions      []policy.View
	Shown, Active *policy.View
	Diff          policy.Diff
	Moves         policy.Moves
	Causes        []*drift.Report // that suspend the shown version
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
	var errDiff, errKeys, errMoves, errCauses error
	p.Moves, errMoves = c.Policies.Moves(v.ctx, v.project(), p.Shown.Policy)
	p.Causes, errCauses = c.causes(v, p.Shown)
	p.Diff, errDiff = c.Policies.Diff(v.ctx, v.project(), p.Shown.Policy.PolicyID, nil)
	p.Keys, errKeys = c.keyNames(v)
	return errors.Join(errDiff, errKeys, errMoves, errCauses)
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
