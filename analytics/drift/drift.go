// Package drift runs the checks that tell when traffic, a model or a policy is
// no longer what it was. A check stores nothing: what follows from a report is
// for its caller to do.
//
// The check on probabilities reads the scalar of the policy's first rule. With no
// policy, or with segments, it reads P(yes), the top probability, or the upper half
// of a score's levels. For a choice that is no family it also compares the top
// options. Bins have equal mass in the reference, and a value on which edges tie
// gets its own, so that a move from 1.00 to 0.99 shows. The reference is kept from
// the compile, so compiling again on old labels hides no drift. Calibration is
// judged by the equal-mass ECE of up to 20,000 items.
package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/store"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// A Group is a question with one model, and what its checks compare it with.
type Group struct {
	sample.Spec
	Limits Limits
	Active *Active // nil unless a compiled policy is active
}

// Limits are the thresholds of the check on probabilities.
type Limits struct {
	PSI, PValue float64
	MinN        int
}

// Active is a compiled policy in force.
type Active struct {
	Policy  *gate.Policy
	Grounds violation.Grounds
	Learned *Reading         // the sample that it was learned from
	Fit     gate.Calibration // the map of its fit, which its own rules need not use
	ECE     float64          // its fit's, by equal mass, on the items that were held out
	Since   time.Time        // its activation
	Resumed time.Time        // its last resume, if any

	Watch   *violation.Watch // the group's, which the check on violations advances
	InForce violation.InForce
}

// baseline returns the decisions that the policy's traffic should resemble.
func (a *Active) baseline() (from time.Time, known store.Cutoff) {
	if !a.Resumed.IsZero() {
		return a.Resumed.Add(-week), store.Cutoff{Through: a.Resumed, AuditsThrough: a.Resumed, StoredBy: a.Resumed}
	}
	return a.Grounds.Window.From, store.Cutoff{Through: a.Grounds.Window.To, AuditsThrough: a.Grounds.Window.To, StoredBy: a.Policy.CreatedAt}
}

// groupChecks fill in a report, or leave it without stats when they do not apply.
var groupChecks = []struct {
	kind Kind
	run  func(context.Context, *store.Store, *Group, *Report) error
}{
	{ProbabilityDrift, checkProbabilities},
	{EscalationRate, checkEscalation},
	{Latency, checkLatency},
	{Calibration, checkCalibration},
	{PolicyViolation, checkViolation},
}

func (g *Group) newReport(kind Kind) *Report {
	r := newReport(kind, g.Now)
	r.QuestionID, r.ModelServed = g.Question.ID(), g.Model
	return r
}

// Busy returns the groups with traffic in the last two days, which leaves a day for the alerts of one that has gone
// quiet to resolve. It leaves out the questions that an agent makes up for a few calls, and most models that answer as few.
func Busy(ctx context.Context, st *store.Store, project uuid.UUID, known []string, now time.Time) ([]store.GroupID, error) {
	return st.BusyGroups(ctx, store.BusyQuery{Project: project, Known: known, From: now.Add(-2 * day), Least: 100, QuietModels: 10, Limit: 500})
}

// Check runs a group's checks of some kinds. It returns the reports of those that apply, and
// the kinds of those that do not. One check's failure does not hold up the rest.
func Check(ctx context.Context, st *store.Store, g *Group, kinds ...Kind) (reports []*Report, idle []Kind, failures error) {
	for _, check := range groupChecks {
		if !slices.Contains(kinds, check.kind) {
			continue
		}
		r := g.newReport(check.kind)
		switch err := check.run(ctx, st, g, r); {
		case err != nil:
			failures = errors.Join(failures, fmt.Errorf("checking %s of %s with %q: %w", check.kind, r.QuestionID, g.Model, err))
		case r.Stats == nil:
			idle = append(idle, check.kind)
		default:
			reports = append(reports, r)
		}
	}
	return reports, idle, failures
}
