package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/policy"
)

var reasonForm = []fieldset{{Fields: []field{{Pointer: "/reason", Label: "Reason"}}}}

// shownVersion reads the number of a version that the form's page showed.
func (v *pageRequest) shownVersion(name string) (*int, error) {
	n, err := strconv.Atoi(v.field(name))
	if err != nil {
		return nil, problem.Malformed.Errorf("the form does not say which version it was for; send it again from this page")
	}
	return &n, nil
}

// transition has a change to what is in force depend on what the page showed.
func (v *pageRequest) transition() (t policy.Transition, err error) {
	t.Action, t.Reason = v.field("do"), v.field("reason")
	if t.Action == "approve" || t.Action == "reject" {
		return t, nil
	}
	if t.Action == "resume" {
		t.IfSuspendedBy = []uuid.UUID{}
		for text := range strings.FieldsSeq(v.field("if_suspended_by")) {
			id, err := strict.ParseID(text)
			if err != nil {
				return t, err
			}
			t.IfSuspendedBy = append(t.IfSuspendedBy, id)
		}
	}
	t.IfActive, err = v.shownVersion("if_active")
	return t, err
}

// move makes a transition. Approving a draft submits it on the way.
func (c *Console) move(v *pageRequest) (string, error) {
	id, errID := strict.ParseID(v.field("policy"))
	t, errForm := v.transition()
	if err := cmp.Or(errID, errForm); err != nil {
		return "", err
	}
	view, err := c.Policies.Get(v.ctx, v.project(), id)
	if err == nil && t.Action == "approve" && view.State == policy.Draft {
		_, err = c.Policies.Transition(v.ctx, v.Actor, id, policy.Transition{Action: "submit"})
	}
	if err == nil {
		_, err = c.Policies.Transition(v.ctx, v.Actor, id, t)
	}
	return v.With("version", id.String(), "done", t.Action), relabel(err, reasonForm)
}

func (c *Console) rollBack(v *pageRequest) (string, error) {
	active, errActive := v.shownVersion("if_active")
	earlier, errEarlier := v.shownVersion("to_version")
	if err := cmp.Or(errActive, errEarlier); err != nil {
		return "", err
	}
	view, err := c.Policies.Rollback(v.ctx, v.Actor, v.param("q"), policy.Rollback{
		ModelServed: v.field("model"), Reason: v.field("reason"), IfActive: active, ToVersion: earlier,
	})
	if err != nil {
		return "", relabel(err, reasonForm)
	}
	return v.With("version", view.Policy.PolicyID.String(), "done", "rollback"), nil
}

// causes returns the reports that suspend a policy, whatever later checks found. A withdrawn batch is among its warnings.
func (c *Console) causes(v *pageRequest, p *policy.View) (reports []*drift.Report, _ error) {
	for _, id := range p.SuspendedBy {
		switch r, err := c.Monitor.Report(v.ctx, v.project(), id); {
		case err == nil:
			reports = append(reports, r)
		case !problem.NotFound.Is(err):
			return nil, err
		}
	}
	return reports, nil
}

// A moment is one line of a version's history.
type moment struct {
	At   time.Time
	What string
}

// History returns the shown version's steps and suspensions, oldest first.
func (p policyPage) History() (moments []moment) {
	var names []string
	for _, other := range p.Versions {
		names = append(names, other.Policy.PolicyID.String(), fmt.Sprint("v", other.Policy.Version))
	}
	versions := strings.NewReplacer(names...)
	for _, e := range p.Shown.Events {
		what := string(e.To)
		if e.From != nil && *e.From == e.To {
			what = "resumed"
		}
		what += ", by " + cmp.Or(p.Keys[e.KeyID], e.KeyID.String())
		if e.Reason != nil {
			what += " (" + versions.Replace(*e.Reason) + ")"
		}
		moments = append(moments, moment{e.At, what})
	}
	for _, s := range p.Shown.Suspensions {
		moments = append(moments, moment{s.At, fmt.Sprintf("suspended for %s. %s", words(s.Kind), s.Summary)})
		if s.LiftedAt != nil {
			moments = append(moments, moment{*s.LiftedAt, "cleared of that " + words(s.Kind) + " by new labels"})
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return a.At.Compare(b.At) })
	return moments
}
