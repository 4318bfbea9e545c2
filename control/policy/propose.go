package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/gate"
)

// shiftDays is the tuning window while the traffic has drifted.
const shiftDays = 14

// refit proposes a policy for a group's own target, if it has one that is worth a look.
func (s *Learner) refit(ctx context.Context, a change.Actor, g *group, o fitOrder, id uuid.UUID) (result, error) {
	t := tuning{group: g, target: *g.Settings.Target}
	if t.target.Joint {
		return result{Unchanged: &unchanged{"A joint target is not refitted. Compile it again when there are more labels."}}, nil
	}
	var err error
	o.Draw.Second, err = s.second(ctx, g, &t.target, "")
	if err != nil {
		return result{}, err
	}
	if active := g.history().Active(); t.target.Kind == "risk" && !drifted(active) {
		err = s.advanceSeries(ctx, a, &t, o, id)
	} else {
		err = s.retune(ctx, a, &t, o, id, drifted(active))
	}
	if err != nil {
		return refusal(ctx, err, t.sample)
	}
	return result{PolicyID: &id}, nil
}

// drifted reports whether a version, which may be nil, is suspended for a shift
// that has no known beginning. A series can start from that of a violation.
func drifted(v *Version) bool {
	return v != nil && (v.Cause(drift.ProbabilityDrift) != nil || v.Cause(drift.Calibration) != nil) && v.Cause(drift.PolicyViolation) == nil
}

// advanceSeries takes the series' next look at its sample.
func (s *Learner) advanceSeries(ctx context.Context, a change.Actor, t *tuning, o fitOrder, id uuid.UUID) error {
	current, d, items, err := s.resume(ctx, t.group, o.Draw)
	if err != nil {
		return err
	}
	o.Draw, t.sample, current.Batches = d, items, items.Batches
	t.fit, err = t.newFit(ctx, o, items, &t.target)
	if err != nil {
		return err
	}
	in := t.input()
	var c Compiled
	r, refused := compile.Refit(ctx, in, t.target, &current.Evidence)
	if refused == nil {
		c, refused = s.finish(ctx, *t, in, r)
	}
	// An attempt that died may have named this very proposal.
	if refused == nil && current.Proposal != id {
		refused = s.checkWider(ctx, t.group, c.Policy, in.Items, current.Proposal)
	}
	if refused == nil {
		current.Proposal = id
	}
	// This fails if another refit of the group has got in between, and the job is then tried again.
	if err := s.DB.Write(ctx, current.doc, current); err != nil {
		return err
	}
	if refused == nil {
		refused = s.propose(ctx, a, *t, c, id)
	}
	if t.Settings.AutoActivate && (refused == nil || errors.As(refused, new(*unchanged))) {
		return cmp.Or(s.activate(ctx, a, current.Proposal), refused)
	}
	return refused
}

// retune compiles outside a series: for a cost target, or with no guarantee while the traffic has drifted.
func (s *Learner) retune(ctx context.Context, a change.Actor, t *tuning, o fitOrder, id uuid.UUID, shifted bool) (err error) {
	if shifted {
		o.Draw.WindowDays = min(o.Draw.WindowDays, shiftDays)
	}
	t.sample, err = s.load(ctx, t.group, o.Draw, &t.target)
	if err != nil {
		return err
	}
	t.fit, err = t.newFit(ctx, o, t.sample, &t.target)
	if err != nil {
		return err
	}
	c, err := s.tune(ctx, *t)
	if err != nil {
		return err
	}
	if shifted {
		c.Policy.Guarantee = gate.Guarantee{Status: gate.NoGuarantee, Reason: "adaptive_under_shift", Detail: fmt.Sprintf(
			"The traffic has shifted, so the thresholds were tuned on the last %d mature days, and may not hold.", o.Draw.WindowDays)}
	}
	rivals, err := s.rivals(ctx, t.group, id, uuid.Nil)
	if err != nil {
		return err
	}
	for _, rival := range rivals {
		if alike(rival.Policy, c.Policy) {
			return &unchanged{fmt.Sprintf("Policy v%d has these very rules.", rival.Policy.Version)}
		}
	}
	return s.propose(ctx, a, *t, c, id)
}

func (s *Learner) propose(ctx context.Context, a change.Actor, t tuning, c Compiled, id uuid.UUID) error {
	if _, err := s.store(ctx, t.project, t.fit); err != nil {
		return err
	}
	c.ID, c.Refit = id, true
	_, err := s.Policies.CreateCompiled(ctx, a, t.Found, c)
	return err
}

// activate takes a series' proposal the rest of its way, unless someone has rejected or used it.
func (s *Learner) activate(ctx context.Context, a change.Actor, id uuid.UUID) error {
	if id == uuid.Nil {
		return nil
	}
	view, err := s.Policies.Get(ctx, a.Project, id)
	for _, step := range []struct {
		from   State
		action string
	}{{Proposed, "approve"}, {Approved, "activate"}} {
		if err == nil && view.State == step.from {
			view, err = s.Policies.Transition(ctx, a, id, Transition{Action: step.action, Reason: "auto_activate"})
		}
	}
	return err
}

// rivals returns the group's policies that are active or on their way there, and
// the one with the id also, but not the one that is being made.
func (s *Learner) rivals(ctx context.Context, g *group, making, also uuid.UUID) (views []View, err error) {
	newest := map[State]uuid.UUID{}
	for _, v := range g.history().Versions {
		switch {
		case v.PolicyID == making:
		case v.State == Proposed, v.State == Approved, v.State == Active:
			newest[v.State] = v.PolicyID
		case v.PolicyID == also:
			newest[Retired] = also
		}
	}
	for _, state := range []State{Active, Approved, Proposed, Retired} {
		if id, ok := newest[state]; ok {
			view, err := s.Policies.Get(ctx, g.project, id)
			if err != nil {
				return nil, err
			}
			views = append(views, view)
		}
	}
	return views, nil
}

// checkWider fails unless p automates more of the items than each rival that
// could stand in its place. One of those is the series' last proposal, so that
// what someone has rejected or rolled back does not return unchanged.
func (s *Learner) checkWider(ctx context.Context, g *group, p *gate.Policy, items *labeled.Set, last uuid.UUID) error {
	rivals, err := s.rivals(ctx, g, uuid.Nil, last)
	for _, rival := range rivals {
		handWritten := rival.Policy.Target == nil && rival.State == Active
		if !handWritten && (rival.GuaranteeStatus != gate.Certified || !reflect.DeepEqual(rival.Policy.Target, p.Target)) {
			continue
		}
		if theirs := compile.Measure(rival.Policy, g.Question, items).Automated; theirs >= p.Metrics.Tune.Automated {
			return &unchanged{fmt.Sprintf("The labels so far certify rules that automate %.1f%%, and policy v%d automates %.1f%%.",
				100*p.Metrics.Tune.Automated, rival.Policy.Version, 100*theirs)}
		}
	}
	return err
}

// alike reports whether two policies decide and promise the same.
func alike(a, b *gate.Policy) bool {
	gist := func(p *gate.Policy) string {
		text, _ := json.Marshal(&gate.Policy{
			Calibration: p.Calibration, Rules: p.Rules, Segments: p.Segments, OptionActions: p.OptionActions, Target: p.Target, Second: p.Second,
			Guarantee: gate.Guarantee{Status: p.Guarantee.Status, Reason: p.Guarantee.Reason},
		})
		return string(text)
	}
	return gist(a) == gist(b)
}
