package trimset

import (
	"slices"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
)

// reasonUpstreamFailed is what the proxy also says of a call that got no reply.
const reasonUpstreamFailed gate.Reason = "upstream_failed"

// Decide gates each answer of a call by its question in the request, logs them,
// and returns the verdicts by name. It never waits, and x is not used after the
// return. For a call that failed, leave the Response nil.
//
// A question with no name goes by its position. One with no usable answer gets
// its default action and no decision id. Decide fails only if the request
// cannot be read.
func (c *Client) Decide(x Exchange) (map[string]gate.Result, error) {
	p, err := c.read(&x)
	if err != nil {
		return nil, err
	}
	held, verdicts := c.policies.held.Load(), make(map[string]gate.Result, len(p.answers))
	for i := range p.answers {
		asked := p.call(&p.answers[i])
		asked.Tags = x.Tags
		verdict := c.decide(held, asked)
		if !asked.Answer.Valid() {
			verdict.DecisionID = uuid.Nil
		}
		if x.Response == nil {
			verdict.Reason = reasonUpstreamFailed
		}
		verdicts[p.answers[i].key] = verdict
	}
	if x.Response != nil {
		if _, err := c.queueExchange(&x, p, verdicts); err != nil {
			c.opts.Logger.Warn("trimset did not log a call", "error", err)
		}
	}
	return verdicts, nil
}

// LogExchange queues a record for each answer of a call, and returns their
// decision ids by question. A question with no name goes by its position, and x
// is not used after the return.
//
// It fails if a body cannot be read. An unusable answer, tag or reference is
// left out with a warning. Each answer that is lost counts in [Client.Dropped].
func (c *Client) LogExchange(x Exchange) (map[string]uuid.UUID, error) {
	p, err := c.read(&x)
	if err != nil {
		return nil, err
	}
	verdicts := make(map[string]gate.Result, len(x.Gates))
	for key, verdict := range x.Gates {
		if i := slices.IndexFunc(p.answers, func(a answer) bool { return a.key == key }); i >= 0 {
			verdicts[key] = c.checked(verdict, p.call(&p.answers[i]))
		} else {
			c.worker.lose(1)
			c.opts.Logger.Warn("trimset did not log a verdict that matches no answer", "question", key)
		}
	}
	return c.queueExchange(&x, p, verdicts)
}

func (c *Client) queueExchange(x *Exchange, p *parsedExchange, verdicts map[string]gate.Result) (map[string]uuid.UUID, error) {
	all, err := c.records(x, p, verdicts)
	if err != nil {
		return nil, err
	}
	ids := make(map[string]uuid.UUID, len(all))
	for _, r := range all {
		ids[r.answer.key] = r.record.DecisionID
		c.worker.add(r.item)
	}
	return ids, nil
}
