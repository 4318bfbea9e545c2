package proxy

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// judge gates and records the answers of a reply that arrived at the given time.
func (c *call) judge(at time.Time, latency time.Duration) {
	defer c.countUnreadable()
	defer c.contain()
	if !c.finishReading() {
		return
	}
	defer c.dropScratch()
	body := c.replyContent()
	c.readReply(body)
	if c.unreadable != "" {
		c.recordFailure(c.out.Reply.StatusCode(), reasonUpstreamFailed)
		return
	}

	c.record.Time = at
	c.record.RequestID = wire.NewDecisionID(at)
	c.record.LatencyMS = milliseconds(latency)
	c.verdicts = slices.Grow(c.verdicts, len(c.asked))[:len(c.asked)]
	if len(c.project.Cascades) > 0 {
		c.findCascades()
	}
	for i := range c.asked {
		c.decide(i)
	}
	c.meter.addTokens(c.reply.Usage)
	if len(c.record.Decisions) > 0 {
		c.shareUsage()
		body = c.escalate(body)
		c.recordAnswers()
	} else if len(c.asked) > 0 {
		c.recordFailure(c.out.Reply.StatusCode(), reasonUpstreamFailed)
	}
	c.meter.addVerdicts(c.verdicts)

	if c.bodyVerdicts {
		c.addVerdictsToBody(body)
	}
}

// recordAnswers records the first model's answers that stand, and has the call sent again wherever it should be.
func (c *call) recordAnswers() {
	if len(c.record.Decisions) > 0 {
		c.recorder.Record(&c.record)
	}
	// A candidate is compared with the model that it would replace, which is not the fallback.
	if (len(c.project.Shadows) > 0 || len(c.stages) > 0) && !c.fellBack {
		c.offerToCandidates()
	}
}

// finishReading reads the request unless that is done, and reports whether it could be read.
func (c *call) finishReading() bool {
	// There may have been no room to keep the request while the model worked.
	if !c.requestRead || c.unreadable == noRoom {
		c.parseRequest()
	}
	if c.renamed != "" {
		c.record.ModelRequested = c.renamed
	}
	return c.unreadable == ""
}

func milliseconds(d time.Duration) row.Optional[float64] {
	return row.Some(float64(d.Microseconds()) / 1e3)
}

func (c *call) countUnreadable() {
	if c.unreadable != "" {
		c.meter.unreadable.add(c.unreadable)
		c.log.Warn("a call was relayed but not recorded; check that it is in its upstream's format",
			zap.String("reason", c.unreadable), zap.String("upstream", c.model.Name), zap.String("format", string(c.model.Format)))
	}
}

// decide gives the verdict on the ith answer, and adds it to the record if it is valid.
func (c *call) decide(i int) {
	v, asked, answer, stage := &c.verdicts[i], c.asked[i], c.reply.Answers[i], c.stageOf(i)
	id := wire.NewDecisionID(c.record.Time)
	*v = c.project.Gate.Decide(gate.Call{
		Name:       asked.Name,
		Question:   asked.Question,
		Model:      c.record.ModelServed,
		DecisionID: id,
		Answer:     answer,
		Tags:       c.gateTags,
		Cascade:    stage != 0,
	})
	if !answer.Valid() {
		// The gate may have stopped at an earlier reason, such as no_policy.
		*v = gate.Result{Action: v.Action, Source: gate.SourceDefault, Reason: gate.ReasonInvalidProbabilities}
		return
	}

	c.record.Decisions = append(c.record.Decisions, decisionOf(asked, answer, v))
	d := &c.record.Decisions[len(c.record.Decisions)-1]
	d.Stage = stage
	if v.Source == gate.SourceDefault {
		d.Audit = !answer.Refusal && c.project.audits(asked.Question, id)
	}
	c.noteAction(d, v)
}

// noteAction takes a policy's verdict for what the caller did, if the caller is there to hear it.
func (c *call) noteAction(d *row.Decision, v *gate.Result) {
	if v.Source != gate.SourceDefault && !c.unheard {
		d.ActionTaken, d.ActionSource = string(v.Action), string(v.Source)
	}
}

func decisionOf(asked wire.Asked, answer wire.Answer, v *gate.Result) row.Decision {
	return row.Decision{
		ID:                v.DecisionID,
		Question:          asked.Question,
		QuestionName:      asked.Name,
		Probabilities:     answer.Probabilities,
		Verdict:           string(v.Action),
		VerdictReason:     string(v.Reason),
		Scalar:            row.Optional[float64]{Value: v.Scalar, Valid: v.HasScalar},
		GuaranteeStatus:   string(v.GuaranteeStatus),
		PolicyVersion:     uint32(v.PolicyVersion),
		PolicyFingerprint: v.PolicyFingerprint,
		Audit:             v.Audit,
	}
}

// audits reports whether a decision that no policy covers is in the audit sample.
func (p *Project) audits(q *wire.Question, id uuid.UUID) bool {
	fraction, ok := p.AuditFractions[q.ID()]
	if !ok {
		fraction, ok = p.AuditFractions[q.FamilyID()]
	}
	if !ok {
		fraction = p.DefaultAuditFraction
	}
	return gate.Audited(id, fraction)
}

// shareUsage divides the call's tokens and cost among its decisions, so that
// sums over them come out right.
func (c *call) shareUsage() {
	usage, cost := c.reply.Usage, c.cost()
	n := int64(len(c.record.Decisions))
	for i := range n {
		share := func(tokens int64) row.Optional[uint32] {
			return row.Optional[uint32]{Value: uint32((max(tokens, 0) + n - 1 - i) / n), Valid: tokens >= 0}
		}
		d := &c.record.Decisions[i]
		d.InputTokens, d.CachedTokens, d.OutputTokens = share(usage.InputTokens), share(usage.CachedTokens), share(usage.OutputTokens)
		if cost >= 0 {
			d.CostUSD = row.Some(cost / float64(n))
		}
	}
}

// cost returns what the call cost in US dollars, or less than 0 if that is not
// known. The price is that of the first name that has one: the model that
// served with its revision, the same without it, the model requested.
func (c *call) cost() float64 {
	usage := c.reply.Usage
	if len(c.project.Prices) == 0 || usage.InputTokens < 0 && usage.OutputTokens < 0 {
		return usage.CostUSD
	}
	served := c.record.ModelServed
	unrevised := strings.TrimSuffix(strings.TrimSuffix(served, c.model.Revision), "@")
	for _, model := range [...]string{served, unrevised, c.record.ModelRequested} {
		if price, ok := c.project.Prices[model]; ok {
			input, output := float64(max(usage.InputTokens, 0)), float64(max(usage.OutputTokens, 0))
			cached := min(float64(max(usage.CachedTokens, 0)), input)
			return ((input-cached)*price.Input + cached*price.CachedInput + output*price.Output) / 1e6
		}
	}
	return usage.CostUSD
}
