package trimset

import (
	"cmp"
	"maps"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A Call is one answer to gate. It has either Probabilities or Answer.
type Call struct {
	Question      string    // its name
	Probabilities []float64 // in the question's order; for yes or no, just P(yes)
	Answer        []byte    // one of a reply's answers, in any vendor format
	ModelServed   string    // the model that the reply names

	// DecisionID is that of a decision which is recorded elsewhere. The action
	// is then reported for it. Without one, the verdict has a new id.
	DecisionID uuid.UUID
	// Definition is the question as it was asked, from [wire.ParseQuestions] or
	// [wire.ParseQuestion]. It keeps a policy from deciding a question that was
	// reworded, and is needed where the options vary.
	Definition *wire.Question
	// Default is the action if no policy applies.
	Default gate.Action
	// Tags choose the rules of a policy with segments, with those of an
	// instrumented call. The record gets the one that did.
	Tags map[string]string
}

// answerTo reads the call's answer. q may be nil.
func (call *Call) answerTo(q *wire.Question) wire.Answer {
	if call.Answer != nil {
		return wire.ParseAnswer(q, call.Answer)
	}
	return wire.Answer{Probabilities: call.Probabilities}
}

// Gate decides whether one answer is safe to act on. It never fails or waits,
// and given Probabilities and no DecisionID it does not allocate.
//
// An answer that an [Instrument] function gave in the last minute is gated as
// it was asked, and the verdict belongs to its record.
func (c *Client) Gate(call Call) gate.Result {
	asked := gate.Call{
		Name: call.Question, Question: call.Definition, Model: call.ModelServed,
		DecisionID: call.DecisionID, Tags: call.Tags, Default: call.Default,
	}
	if own, equals := c.recent.claim(&call); own != nil {
		return c.gateLogged(asked, own, equals)
	}
	held := c.policies.held.Load()
	asked.Answer = call.answerTo(cmp.Or(call.Definition, held.gate.Question(call.Question)))
	verdict := c.decide(held, asked)
	if call.Definition == nil && verdict.PolicyFingerprint != "" && !c.byName.Load() && !c.byName.Swap(true) {
		c.opts.Logger.Warn("trimset found a policy by name alone, and would not notice a new wording; set Definition, or use Decide", "question", call.Question)
	}
	if call.DecisionID != uuid.Nil {
		c.report(verdict)
	}
	return verdict
}

// gateLogged decides on an instrumented answer, which has equals if the call
// may as well be about another.
func (c *Client) gateLogged(asked gate.Call, own *logged, equals []*logged) gate.Result {
	if len(equals) > 0 {
		c.warnOnce.warn("trimset cannot tell equal answers apart, and gates the newest; use Decide", "question", asked.Name)
	}
	alike := true
	for _, other := range equals {
		alike = alike && other.question.ID() == own.question.ID() && other.model == own.model
	}
	asked.Question, asked.DecisionID, asked.Model = own.question, own.record.DecisionID, cmp.Or(own.model, asked.Model)
	tags := map[string]string{}
	maps.Copy(tags, own.tags)
	maps.Copy(tags, asked.Tags)
	asked.Tags = tags
	if alike {
		asked.Answer = own.answer
	}
	verdict := c.decide(c.policies.held.Load(), asked)
	if !alike {
		verdict.Reason = gate.ReasonQuestionChanged
	}
	c.note(&own.record, verdict)
	if it, err := recordItem(&own.record, own.question, nil); err != nil || !c.worker.replace(own.held, it) {
		c.report(verdict)
	}
	return verdict
}

// decide adds the client's defaults to a call, and an id if it has none.
func (c *Client) decide(held *bundle, asked gate.Call) gate.Result {
	now := time.Now()
	if asked.DecisionID == uuid.Nil {
		asked.DecisionID = wire.NewDecisionID(now)
	}
	asked.Model = cmp.Or(asked.Model, c.opts.DefaultModel)
	asked.Default = cmp.Or(asked.Default, c.opts.Defaults[asked.Name])
	asked.Stale = now.Sub(held.confirmed) > c.opts.MaxPolicyAge
	return held.gate.Decide(asked)
}

// checked takes the guarantee from a verdict unless its policy, which may just
// have been replaced, gives its action for the call that it is logged with.
func (c *Client) checked(v gate.Result, asked gate.Call) gate.Result {
	if v.PolicyFingerprint == "" {
		return v
	}
	asked.DecisionID, asked.Tags = v.DecisionID, map[string]string{v.SegmentTag: v.SegmentValue}
	held := c.policies.held.Load()
	for _, g := range []*gate.Gate{held.gate, held.previous} {
		again := g.Decide(asked)
		if again.PolicyFingerprint == v.PolicyFingerprint && (v.Action == again.Action || v.Action == gate.Escalate) {
			return v
		}
	}
	c.warnOnce.warn("trimset stores a verdict with no guarantee, because it was given for another wording, model or answer; use Decide", "question", asked.Name)
	v.GuaranteeStatus, v.PolicyVersion = gate.NoGuarantee, 0
	return v
}
