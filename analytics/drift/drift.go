// Package drift runs the checks that tell when traffic, a model or a policy is
// no longer what it was. A check stores nothing: what follows from a report is
// for its caller to do.
package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/analytics/violation"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/db"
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
	run  func(context.Context, *db.DB, *Group, *Report) error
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

// Check runs a group's checks of some kinds. It returns the reports of those that apply, and
// the kinds of those that do not. One check's failure does not hold up the rest.
func Check(ctx context.Context, d *db.DB, g *Group, kinds ...Kind) (reports []*Report, idle []Kind, failures error) {
	for _, check := range groupChecks {
		if !slices.Contains(kinds, check.kind) {
			continue
		}
		r := g.newReport(check.kind)
		switch err := check.run(ctx, d, g, r); {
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
