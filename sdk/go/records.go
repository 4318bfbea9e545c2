package trimset

import (
	"cmp"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// A recorded answer is ready to be queued.
type recorded struct {
	answer *answer
	record wire.Record
	item   item
}

// records returns those of the usable answers, and counts the others as lost.
func (c *Client) records(x *Exchange, p *parsedExchange, verdicts map[string]gate.Result) ([]recorded, error) {
	if p.problem != nil {
		return nil, c.lose(len(p.answers), p.problem)
	}
	all := make([]recorded, 0, len(p.answers))
	for i := range p.answers {
		if a := &p.answers[i]; a.Valid() {
			all = append(all, recorded{answer: a})
		} else {
			c.worker.lose(1)
			c.opts.Logger.Warn("trimset did not log an unusable question or answer", "question", a.Name)
		}
	}

	now := time.Now()
	shared := c.contextOf(x)
	shared.Schema, shared.RequestID, shared.Format = wire.RecordSchema, new(wire.NewDecisionID(now)), new(p.format)
	shared.ModelRequested, shared.ModelServed = cmp.Or(p.requested, "unknown"), cmp.Or(p.served, "unknown")
	if p.cost >= 0 {
		shared.CostUSD = new(p.cost / float64(len(all)))
	}
	for i := range all {
		a, r := all[i].answer, shared
		r.QuestionID, r.QuestionName, r.Type = a.Question.ID(), orNull(a.Name), a.Question.Type()
		r.Probabilities, r.Refusal = a.Probabilities, a.Refusal
		verdict, gated := verdicts[a.key]
		if gated {
			c.note(&r, verdict)
		}
		r.DecisionID = cmp.Or(verdict.DecisionID, wire.NewDecisionID(now))
		r.TS = timeOf(r.DecisionID, now)
		it, err := recordItem(&r, a.Question, p.state)
		if err != nil {
			return nil, c.lose(len(all), err)
		}
		all[i].record, all[i].item = r, it
	}
	return all, nil
}

// note writes a verdict into its record, as both what the gate said and what
// the application did.
func (c *Client) note(r *wire.Record, v gate.Result) {
	r.Verdict, r.VerdictReason = orNull(string(v.Action)), orNull(string(v.Reason))
	r.GuaranteeStatus = orNull(string(v.GuaranteeStatus))
	if v.HasScalar {
		r.Scalar = new(v.Scalar)
	}
	r.ActionTaken, r.ActionSource, r.Audit = r.Verdict, orNull(string(v.Source)), v.Audit
	r.PolicyVersion, r.PolicyFingerprint = orNull(uint32(v.PolicyVersion)), orNull(v.PolicyFingerprint)
	r.Tags = c.withSegment(r.Tags, v)
}

// timeOf prefers the time in a fresh UUIDv7: the pair is stored smaller, and is
// the same if it is logged again.
func timeOf(id uuid.UUID, now time.Time) time.Time {
	if t := time.Unix(id.Time().UnixTime()); id.Version() == 7 && !t.After(now) && now.Sub(t) < 10*time.Minute {
		return t
	}
	return now
}

func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
