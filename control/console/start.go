package console

import (
	"errors"
	"net/url"
	"slices"

	"trimset.dev/trimset/analytics/calibrate"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

// questionsOffered is how many the page lets a person choose from.
const questionsOffered = 8

// A startPage leads one question and model from the first answer to a gated call. It stores nothing of its own.
type startPage struct {
	subject
	Questions []store.SeenQuestion
	FirstCall string       // when there is no question
	Latest    *wire.Record // the newest decision
	Stock     policy.Stock
	Advice    string
	Policy    *policy.View // the active one, or else the newest that can become so
	Gated     *wire.Record // a recent decision that the active policy decided
}

// A stage is one step of the way.
type stage struct {
	Title      string
	Done, Next bool // Next is the first that is not done
}

// Wanted is how many labels are worth a first compile.
func (startPage) Wanted() int { return calibrate.MinLabels }

// compiled reports whether there is a policy that was not written by hand.
func (p startPage) compiled() bool { return p.Policy != nil && p.Policy.Policy.Metrics != nil }

// Stages returns the steps in order.
func (p startPage) Stages() []stage {
	stages := []stage{
		{Title: "Record the model's answers", Done: p.Latest != nil},
		{Title: "Add the true answers", Done: p.compiled() || p.Stock.Labels >= p.Wanted()},
		{Title: "Compile a policy", Done: p.Policy != nil},
		{Title: "Activate it", Done: p.Policy != nil && p.Policy.State == policy.Active},
		{Title: "Act on its verdicts", Done: p.Gated != nil},
	}
	if i := slices.IndexFunc(stages, func(s stage) bool { return !s.Done }); i >= 0 {
		stages[i].Next = true
	}
	return stages
}

// Ungated reports whether the overview shows no active policy, and so points the way to one.
func (o *overview) Ungated() bool {
	return !slices.ContainsFunc(o.Groups, func(g groupRow) bool { return g.Active != nil })
}

// showStart leads to the question that has come furthest, once there is any.
func (c *Console) showStart(v *pageRequest) (any, error) {
	call, err := c.firstCall(v)
	if call != "" || err != nil {
		return startPage{FirstCall: call}, err
	}
	for _, state := range []policy.State{policy.Active, policy.Approved, policy.Proposed, policy.Draft} {
		found, err := c.Policies.List(v.ctx, v.project(), policy.Filter{State: state}, page.Request{Limit: 1})
		if err != nil {
			return nil, err
		}
		if len(found.Items) > 0 {
			p := found.Items[0].Policy
			return redirect(address(root+"/start/"+p.QuestionID, url.Values{"model": {p.ModelServed}})), nil
		}
	}
	asked, err := c.Questions.Index(v.ctx, v.project(), "", 1)
	if len(asked) == 0 {
		return startPage{}, err
	}
	return redirect(root + "/start/" + asked[0].ID), nil
}

func (c *Console) showStages(v *pageRequest) (any, error) {
	s, err := c.subject(v)
	if err != nil {
		return nil, err
	}
	p := startPage{subject: s}
	questions, errQuestions := c.Questions.Index(v.ctx, v.project(), "", questionsOffered)
	versions, errVersions := c.Policies.List(v.ctx, v.project(), policy.Filter{Question: s.Question.ID, ModelServed: s.Model}, page.Request{Limit: pageSize})
	active, _, errActive := c.Policies.Current(v.ctx, v.project(), s.Question.ID, s.Model)
	recent, errRecent := c.Decisions.List(v.ctx, v.project(),
		decision.Filter{Selection: decision.Selection{Question: s.Question.ID, ModelServed: s.Model}}, page.Request{Limit: pageSize})
	if err := errors.Join(errQuestions, errVersions, errActive, errRecent); err != nil {
		return nil, err
	}
	p.Questions, p.Policy = questions, active
	pending := func(v policy.View) bool { return v.State != policy.Retired && v.State != policy.Rejected }
	if i := slices.IndexFunc(versions.Items, pending); active == nil && i >= 0 {
		p.Policy = &versions.Items[i]
	}
	for _, r := range slices.Backward(recent.Items) {
		p.Latest = r
		if active != nil && r.PolicyFingerprint != nil && *r.PolicyFingerprint == active.Policy.Fingerprint && r.VerdictReason == nil {
			p.Gated = r
		}
	}
	if p.Latest != nil && !p.compiled() {
		p.Stock, err = c.Learn.Stock(v.ctx, v.project(), s.Question.ID, s.Model)
		p.Advice = inFormWords(p.Stock.Advice)
	}
	return p, err
}
