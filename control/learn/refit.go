package learn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/change"
	"trimset.dev/trimset/control/page"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/problem"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
)

const (
	refitJob = "refit"

	// recent is how lately a model must have answered a question for them to be refitted.
	recent = 7 * day
	// shiftDays is the tuning window while the active policy is suspended.
	shiftDays = 14
)

// A refitOrder is the parameters of a job that refits a whole project.
type refitOrder struct {
	Due time.Time `json:"due"`
}

// id is the same for every job and attempt that has this order.
func (o refitOrder) id(what string, g *group) uuid.UUID {
	return uuid.NewSHA1(g.project, fmt.Appendf(nil, "%s/%d/%s/%s", what, o.Due.Unix(), g.Question.ID(), g.model))
}

type refitResult struct {
	PolicyIDs []uuid.UUID `json:"policy_ids"` // of the proposals
}

func (s *Service) runRefit(ctx context.Context, a change.Actor, o refitOrder) (any, error) {
	groups, failures := s.busyGroups(ctx, a.Project)
	done := refitResult{PolicyIDs: []uuid.UUID{}}
	for _, busy := range groups {
		id, err := s.refit(ctx, a, o, busy)
		switch {
		case refused(err):
			s.Log.Info("a refit has nothing to propose", zap.Stringer("project_id", a.Project),
				zap.String("question_id", busy.QuestionID), zap.String("model_served", busy.Model), zap.Error(err))
		case err != nil:
			failures = errors.Join(failures, fmt.Errorf("refitting %s with %q: %w", busy.QuestionID, busy.Model, err))
		case id != uuid.Nil:
			done.PolicyIDs = append(done.PolicyIDs, id)
		}
	}
	return done, failures
}

// refused reports whether the labels or the settings are at fault, so that trying again would not help.
func refused(err error) bool {
	p, isProblem := errors.AsType[*problem.Error](err)
	return isProblem && p.Status < 500 || errors.As(err, new(*compile.InfeasibleError)) || errors.As(err, new(*compile.NotEnoughLabelsError))
}

type busyGroup struct {
	QuestionID string `ch:"id"`
	Model      string `ch:"model_served"`
}

// busyGroups returns the groups that have a target and recent traffic, up to 100 for a question.
func (s *Service) busyGroups(ctx context.Context, project uuid.UUID) (groups []busyGroup, err error) {
	ids, err := s.Questions.Known(ctx, project, hasTarget)
	if err != nil {
		return nil, err
	}
	err = s.DB.Select(db.WithList(ctx, "targeted", ids), &groups, `
		SELECT id, model_served FROM (
			SELECT DISTINCT question_id, family_id, model_served FROM decision_rows
			WHERE project_id = ? AND ts >= `+db.Instant(time.Now().Add(-recent))+` AND empty(shadow_of)
				AND (question_id IN targeted OR family_id IN targeted))
		ARRAY JOIN [question_id, family_id] AS id
		WHERE id IN targeted GROUP BY id, model_served ORDER BY id, model_served LIMIT 100 BY id`, project)
	if err != nil {
		return nil, fmt.Errorf("finding the groups to refit: %w", err)
	}
	return groups, nil
}

// refit returns the id of the policy that it proposed, or uuid.Nil if that would have been nothing new.
func (s *Service) refit(ctx context.Context, a change.Actor, o refitOrder, busy busyGroup) (uuid.UUID, error) {
	g, err := s.group(ctx, a.Project, busy.QuestionID, busy.Model)
	if err != nil {
		return uuid.Nil, err
	}
	if err := g.check(g.settings.Target); err != nil {
		return uuid.Nil, err
	}
	rivals, suspended, err := s.standing(ctx, g)
	if err != nil {
		return uuid.Nil, err
	}
	order := g.order(nil, defaultSeed)
	order.FitID = o.id("fit", g)
	f, compiled, err := s.recompile(ctx, g, order, suspended)
	if err != nil {
		return uuid.Nil, err
	}
	for _, rival := range rivals {
		if same, err := alike(rival, compiled.Policy); same || err != nil {
			return uuid.Nil, err
		}
	}
	if _, err := s.store(ctx, g.project, f); err != nil {
		return uuid.Nil, err
	}
	compiled.ID, compiled.Propose = o.id("policy", g), true
	_, err = s.Policies.CreateCompiled(ctx, a, g.Found, compiled)
	return compiled.ID, err
}

// recompile fits and compiles for the group's own target, and stores nothing.
func (s *Service) recompile(ctx context.Context, g *group, o fitOrder, suspended bool) (f *Fit, c policy.Compiled, err error) {
	items, err := sample.Load(ctx, s.DB, g.spec(o.Draw))
	if err != nil {
		return nil, c, err
	}
	// A fit is stored before its policy, so an earlier attempt may have left one.
	if f, err = s.Fit(ctx, g.project, o.FitID); refused(err) {
		f, err = g.fit(ctx, o, items)
	}
	if err == nil && suspended {
		o.Draw.WindowDays = min(o.Draw.WindowDays, shiftDays)
		items, err = sample.Load(ctx, s.DB, g.spec(o.Draw))
	}
	if err == nil {
		c, err = g.compile(ctx, f, items, *g.settings.Target)
	}
	if err == nil && suspended {
		c.Policy.Guarantee = gate.Guarantee{Status: gate.NoGuarantee, Reason: "adaptive_under_shift", Detail: fmt.Sprintf(
			"The traffic has shifted, so the thresholds were tuned on the last %d mature days, and may not hold.", o.Draw.WindowDays)}
	}
	return f, c, err
}

// standing returns the group's active policy and the newest that are on their
// way there, and whether the active one is suspended.
func (s *Service) standing(ctx context.Context, g *group) (policies []*gate.Policy, suspended bool, err error) {
	for _, state := range []policy.State{policy.Proposed, policy.Approved, policy.Active} {
		list, err := s.Policies.List(ctx, g.project, policy.Filter{Question: g.Question.ID(), ModelServed: g.model, State: state}, page.Request{Limit: 1})
		if err != nil {
			return nil, false, err
		}
		for _, view := range list.Items {
			policies, suspended = append(policies, view.Policy), view.GuaranteeStatus == gate.Suspended
		}
	}
	return policies, suspended, nil
}

// alike reports whether two policies decide and promise the same.
func alike(a, b *gate.Policy) (bool, error) {
	gist := func(p *gate.Policy) ([]byte, error) {
		return json.Marshal(&gate.Policy{
			Calibration: p.Calibration, Rules: p.Rules, OptionActions: p.OptionActions, Target: p.Target,
			Guarantee: gate.Guarantee{Status: p.Guarantee.Status, Reason: p.Guarantee.Reason},
		})
	}
	first, errFirst := gist(a)
	second, errSecond := gist(b)
	return bytes.Equal(first, second), errors.Join(errFirst, errSecond)
}
