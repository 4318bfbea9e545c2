package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/control/decision"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/policy"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

type decisionsPage struct {
	page.List[*wire.Record]
	Working bool
}

func (c *Console) showDecisions(v *pageRequest) (any, error) {
	if id, err := strict.ParseID(v.Query("id")); err == nil {
		return redirect(root + "/decisions/" + id.String()), nil
	}
	done, working, err := c.await(v)
	switch {
	case err != nil, working:
		return decisionsPage{Working: working}, err
	case done != nil:
		return redirect(v.With("done", "erased")), nil
	}
	list, err := c.findDecisions(v)
	// A filter that finds fault leaves the form there to be corrected.
	if p, ok := errors.AsType[*problem.Error](err); ok {
		v.refuse(p, err)
		err = nil
	}
	return decisionsPage{List: list}, err
}

// deleteDecisions deletes the session that the form names, or else the reference.
func (c *Console) deleteDecisions(v *pageRequest) (string, error) {
	r := decision.EraseRequest{Session: new(v.field("session"))}
	if *r.Session == "" {
		r = decision.EraseRequest{ExternalRef: new(v.field("ref"))}
	}
	j, err := c.Erase.Delete(v.ctx, v.Actor, r)
	return v.awaiting(j), err
}

func (c *Console) findDecisions(v *pageRequest) (list page.List[*wire.Record], err error) {
	r, errPage := v.paging()
	calls, errCalls := decision.SelectCalls(v.Query("ref"), v.Query("session"), v.Query("trace_id"), v.Query("tag"))
	from, errFrom := parseInstant("“From”", v.Query("from"))
	to, errTo := parseInstant("“Before”", v.Query("to"))
	calls.From, calls.To = from, to
	if v.Query("id") != "" {
		_, err = strict.ParseID(v.Query("id"))
	}
	if err := errors.Join(errPage, errCalls, errFrom, errTo, err); err != nil {
		return list, err
	}
	action := v.Query("action")
	verb, _, _ := strings.Cut(action, ":")
	action = strings.ToUpper(verb) + action[len(verb):]
	return c.Decisions.List(v.ctx, v.project(), decision.Filter{
		Selection: decision.Selection{Question: v.Query("question"), ModelServed: v.Query("model"), CallSelection: calls},
		Action:    action, Outcome: v.Query("outcome"),
	}, r)
}

// parseInstant reads what a browser's field for a date and time sends, as UTC.
func parseInstant(name, typed string) (*time.Time, error) {
	if typed == "" {
		return nil, nil
	}
	t, err := time.Parse("2006-01-02T15:04", typed)
	if err != nil {
		return nil, problem.Malformed.Errorf("%s must be a time such as 2026-01-31T09:00", name)
	}
	return &t, nil
}

type decisionPage struct {
	*decision.Detail
	Question *wire.Question
	Answers  []answer
	Policy   *policy.View // that gave the verdict
	Why      []string
	Keys     map[uuid.UUID]string
}

func (c *Console) showDecision(v *pageRequest) (any, error) {
	id, err := strict.ParseID(v.param("id"))
	if err != nil {
		return nil, err
	}
	var p decisionPage
	if p.Detail, err = c.Decision(v.ctx, v.Grant, id); err != nil {
		return nil, err
	}
	r := p.Record
	definitions, err := c.Questions.Definitions(v.ctx, v.project(), []string{r.QuestionID})
	if err != nil {
		return nil, err
	}
	p.Question = definitions[r.QuestionID]
	if p.Question != nil && !r.Refusal {
		p.Answers = answers(p.Question, r.Probabilities)
	}
	if r.PolicyFingerprint != nil {
		among := policy.Filter{ModelServed: r.ModelServed}
		if inStage(r, 2) { // A joint policy is the first model's.
			among.ModelServed = ""
		}
		policies, err := c.Policies.List(v.ctx, v.project(), among, everything)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(policies.Items, func(p policy.View) bool { return p.Policy.Fingerprint == *r.PolicyFingerprint }); i >= 0 {
			p.Policy = &policies.Items[i]
		}
	}
	p.Why = why(r, p.Policy)
	p.Keys, err = c.keyNames(v)
	return p, err
}

// KeyName falls back on the id of a key that the project has forgotten.
func (p decisionPage) KeyName(id uuid.UUID) string { return cmp.Or(p.Keys[id], id.String()) }

var reasons = map[gate.Reason]string{
	gate.ReasonQuestionChanged:      "the question is worded differently from the one that has the policy",
	gate.ReasonRefusal:              "the model refused to answer",
	gate.ReasonInvalidProbabilities: "the model's probabilities were not valid",
	gate.ReasonModelUnknown:         "the reply did not say which model answered",
	gate.ReasonFingerprintMismatch:  "the application's copy of the policy was damaged",
	gate.ReasonModelMismatch:        "the question's policy is for another model",
	gate.ReasonNoPolicy:             "the question had no active policy",
	gate.ReasonStalePolicy:          "the application's policies were older than it accepts",
	gate.ReasonSuspended:            "the policy's guarantee was suspended",
	gate.ReasonOutOfRange:           "the list of options was shorter or longer than any that the policy was tuned on",
}

// why explains a verdict. The policy is nil unless it is known.
func why(r *wire.Record, view *policy.View) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	switch {
	case r.Verdict == nil:
		say("This decision was logged or imported with no verdict.")
	case inStage(r, 1) && r.ShadowOf != nil:
		say("The answer met none of the policy's rules, so the caller got the second model's in its place.")
	case inStage(r, 2) && r.VerdictReason != nil:
		say("The first model was unsure, and no policy applied to this answer of the second, so it stayed escalated.")
	case r.VerdictReason != nil:
		say("This is the default action, because %s.", cmp.Or(reasons[gate.Reason(*r.VerdictReason)], *r.VerdictReason))
		if r.Audit {
			say("The decision was also drawn at random for the audit sample.")
		}
	case r.Audit:
		say("The decision was drawn at random for the audit sample, which goes to a person whatever the model says.")
	case *r.Verdict == string(gate.Escalate):
		say("The answer met none of the policy's rules, so it goes to a person.")
	default:
		say("The answer met a rule of the policy.")
	}
	if view != nil {
		sentences = append(sentences, reading(r, view.Policy)...)
	}
	if r.GuaranteeStatus != nil && *r.GuaranteeStatus == string(gate.Suspended) && r.VerdictReason == nil {
		say("The policy's guarantee was suspended at the time.")
	}
	if r.ActionTaken != nil && (r.Verdict == nil || *r.Verdict != *r.ActionTaken) {
		say("The application reported the action %s.", *r.ActionTaken)
	}
	return sentences
}

func inStage(r *wire.Record, stage uint8) bool { return r.Stage != nil && *r.Stage == stage }

// reading says which of a policy's segments a decision is in, and what the rules read of its answer.
func reading(r *wire.Record, p *gate.Policy) (sentences []string) {
	rules := p.Rules
	if inStage(r, 2) && p.IsJoint() {
		rules = p.SecondRules()
	}
	if p.Segments != nil {
		var segment int
		rules, segment = p.RulesFor(norm.NFC.String(r.Tags[p.Segments.Tag]))
		sentences = append(sentences, fmt.Sprintf("Its stored tags put it in segment %d.", segment+1))
	}
	if r.Scalar == nil || len(rules) == 0 {
		return sentences
	}
	deciding := max(slices.IndexFunc(rules, func(rule gate.Rule) bool { return r.Verdict != nil && string(rule.Action) == *r.Verdict }), 0)
	scalar := phrase.Scalar(rules[deciding].Scalar)
	if phrase.Calibrated(p) {
		scalar = "calibrated " + scalar
	}
	return append(sentences, fmt.Sprintf("Its %s was %s.", scalar, compile.Threshold(*r.Scalar)))
}
