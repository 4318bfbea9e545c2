package trimset

import (
	"context"
	"maps"
	"time"

	"trimset.dev/trimset/wire"
)

// An Instrumentation describes the calls of a model function. All of it is
// optional. Its functions give those fields of each call's [Exchange].
type Instrumentation[Request any] struct {
	Model  string      // if the request names none
	Format wire.Format // [wire.SystemOne] unless it is set

	ExternalRef func(Request) string
	Session     func(context.Context, Request) string
	Trace       func(context.Context) (traceID, spanID string)
	Traceparent func(context.Context) string
	Tags        func(context.Context, Request) map[string]string
}

func (about *Instrumentation[Request]) exchange(ctx context.Context, request Request) Exchange {
	x := Exchange{Format: about.Format, Model: about.Model, Request: asJSON(request)}
	if about.ExternalRef != nil {
		x.ExternalRef = about.ExternalRef(request)
	}
	if about.Session != nil {
		x.Session = about.Session(ctx, request)
	}
	if about.Trace != nil {
		x.TraceID, x.SpanID = about.Trace(ctx)
	}
	if about.Traceparent != nil {
		x.Traceparent = about.Traceparent(ctx)
	}
	if about.Tags != nil {
		x.Tags = maps.Clone(about.Tags(ctx, request))
	}
	return x
}

// Instrument wraps a model function, so that each call that succeeds is logged.
// Its results and errors are untouched, and [Client.Gate] finds the record of
// each answer. The request and the response are either JSON as []byte, or values
// that marshal to it. A part that does not, such as NaN, counts as its text.
func Instrument[Request, Response any](
	c *Client, about Instrumentation[Request], model func(context.Context, Request) (Response, error),
) func(context.Context, Request) (Response, error) {
	return func(ctx context.Context, request Request) (Response, error) {
		x := about.exchange(ctx, request) // now, as the function may change it
		started := time.Now()
		response, err := model(ctx, request)
		if err != nil {
			return response, err
		}
		x.Latency = time.Since(started)
		x.Response = asJSON(response)
		if err := c.observe(&x); err != nil {
			c.opts.Logger.Warn("trimset did not log a call", "error", err)
		}
		return response, nil
	}
}

func (c *Client) observe(x *Exchange) error {
	p, err := c.read(x)
	if err != nil {
		return err
	}
	all, err := c.records(x, p, nil)
	for _, r := range all {
		c.recent.add(&logged{
			name: r.answer.Name, model: p.served, question: r.answer.Question, answer: r.answer.Answer,
			tags: x.Tags, record: r.record, held: c.worker.hold(r.item), at: time.Now(),
		})
	}
	return err
}
