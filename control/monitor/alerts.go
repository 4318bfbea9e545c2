package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"trimset.dev/trimset/analytics/drift"
	"trimset.dev/trimset/control/alert"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/gate"
)

// tell raises or resolves a topic's alert, as its report says.
func (s *Service) tell(ctx context.Context, t alert.Topic, r *drift.Report, consequence string) error {
	if !r.Triggered {
		return s.Alerts.Resolve(ctx, t)
	}
	summary := r.Summary() + consequence
	if r.QuestionID != "" {
		found, err := s.Questions.Find(ctx, t.Project, r.QuestionID)
		if err != nil {
			return err
		}
		summary = about(cmp.Or(found.Entry.Name, found.AskedAs, r.QuestionID), r.ModelServed) + summary
	}
	return s.Alerts.Raise(ctx, alert.Event{Topic: t, ReportID: r.ID, Summary: summary, Model: r.ModelServed})
}

func about(question, model string) string { return fmt.Sprintf("%s with %s: ", question, model) }

// inForce words the changes to what a gateway does, by their action in the audit log.
var inForce = map[string]string{
	"policy.activate":  "was activated",
	"policy.rollback":  "is active again, after a rollback",
	"policy.retire":    "was retired, so the default action applies",
	"policy.resume":    "was resumed",
	"policy.suspend":   "lost its guarantee",
	"policy.lift":      "is no longer suspended for a violation, since the new labels clear it",
	"policy.decertify": "is no longer certified: it was compiled under earlier rules, and today's would not have certified it. It gates as before. Compile again",
}

// policyMoved only logs a failure, since the change has been made either way.
func (s *Service) policyMoved(ctx context.Context, c change.Change, p *gate.Policy, v *policy.Version) {
	topic := alert.Topic{Project: c.Actor.Project, Kind: alert.ProposalReady, QuestionID: p.QuestionID, Subject: p.ModelServed}
	subject := fmt.Sprintf("%sPolicy v%d ", about(cmp.Or(p.QuestionName, p.QuestionID), p.ModelServed), p.Version)
	var err error
	switch {
	case v.State == policy.Proposed:
		err = s.Alerts.Raise(ctx, alert.Event{Topic: topic, Summary: subject + "is waiting for approval.", Model: p.ModelServed})
	case v.State == policy.Approved || v.State == policy.Rejected:
		err = s.Alerts.Resolve(ctx, topic)
	case inForce[c.Action] != "":
		err = s.forceChanged(ctx, topic, subject+inForce[c.Action]+".", c, v)
	}
	if err != nil {
		s.Log.Warn("a change to a policy has no alert", zap.Stringer("policy_id", p.PolicyID), zap.Error(err))
	}
}

// forceChanged also ends the alerts of a suspension that the change has ended.
func (s *Service) forceChanged(ctx context.Context, t alert.Topic, summary string, c change.Change, v *policy.Version) (failures error) {
	before, _ := c.Before.(policy.Version)
	switch {
	case len(v.SuspendedBy) == 0:
		for _, kind := range drift.Kinds {
			t.Kind = alert.Kind(kind)
			if kind.Suspends() {
				failures = errors.Join(failures, s.Alerts.Resolve(ctx, t))
			}
		}
	case c.Action == "policy.rollback", c.Action == "policy.lift":
		summary += " Its guarantee is still suspended."
	case c.Action != "policy.suspend":
	case len(before.SuspendedBy) > 0:
		return nil // a change to a suspension that has been told
	case v.Cause(policy.Withdrawal) != nil:
		summary += " A batch that it rested on was withdrawn. Compile again."
	}
	t.Kind = alert.PolicyChanged
	routine := len(v.SuspendedBy) == 0 && c.Action != "policy.decertify"
	return errors.Join(failures, s.Alerts.Raise(ctx, alert.Event{Topic: t, Summary: summary, Model: t.Subject, Routine: routine}))
}
