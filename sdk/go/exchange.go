package trimset

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// An Exchange is one call to a model. All but the bodies is optional.
type Exchange struct {
	// The bodies are JSON. The state is hashed, and is sent only for a decision
	// that goes to review, in a project that stores raw states.
	Request, Response []byte
	Format            wire.Format // [wire.SystemOne] unless it is set
	Model             string      // if the request names none
	Parts             []wire.Part // the images of a multipart request, for the state's hash

	// Gates is for LogExchange. It has the verdicts that the application acted
	// on, by question. The records take their ids, and the tags that chose their
	// segments. One that was given for another wording, model or answer is stored
	// with no guarantee, and warned of.
	Gates       map[string]gate.Result
	ExternalRef string            // the application's id for the case, by which outcomes can join it
	Tags        map[string]string // in Decide, they also choose the rules of a policy with segments
	Latency     time.Duration

	Session         string // the run or conversation that the call belongs to
	TraceID, SpanID string // of the call's OpenTelemetry span, as hex
	Traceparent     string // the W3C header, in place of those two
}

// A parsedExchange has its bodies read, and no longer refers to them.
type parsedExchange struct {
	format            wire.Format
	requested, served string // the models, if they are known
	cost              float64
	state             *state
	answers           []answer
	problem           error // with the response, which leaves every answer unusable
}

type answer struct {
	key string // its question's name, or else its position
	wire.Asked
	wire.Answer
}

// read fails if the request has no questions.
func (c *Client) read(x *Exchange) (*parsedExchange, error) {
	p := &parsedExchange{format: cmp.Or(x.Format, wire.SystemOne)}
	var request wire.Request
	if err := request.ReadWithParts(p.format, x.Request, x.Parts, nil); err != nil {
		return nil, c.lose(1, fmt.Errorf("reading the request: %w", err))
	}
	asked, err := request.Asked()
	if err != nil {
		return nil, c.lose(1, fmt.Errorf("reading the questions: %w", err))
	}
	var reply wire.Reply
	if err := reply.Read(p.format, x.Response, asked); err != nil {
		reply, p.problem = wire.Reply{Answers: make([]wire.Answer, len(asked))}, fmt.Errorf("reading the response: %w", err)
	}
	p.requested = cmp.Or(string(request.Model), x.Model, c.opts.DefaultModel, string(reply.Model))
	p.served = cmp.Or(string(reply.Model), p.requested)
	p.cost, p.state = reply.Usage.CostUSD, newState(&request)

	taken := make(map[string]bool, len(asked))
	for i, a := range asked {
		key := a.Name
		if key == "" || taken[key] {
			key = strconv.Itoa(i)
		}
		taken[key] = true
		p.answers = append(p.answers, answer{key, a, reply.Answers[i]})
	}
	return p, nil
}

func (p *parsedExchange) call(a *answer) gate.Call {
	return gate.Call{Name: a.Name, Question: a.Question, Model: p.served, Answer: a.Answer}
}

// lose counts decisions that will have no record, and returns why.
func (c *Client) lose(count int, why error) error {
	c.worker.lose(count)
	return fmt.Errorf("trimset: %w", why)
}
