package trimset

import (
	"bytes"
	"context"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/wire"
)

// An Instrumentation describes the calls of a model function. All of it is
// optional.
type Instrumentation[Request any] struct {
	Model  string      // if the request names none
	Format wire.Format // [wire.SystemOne] unless it is set
	// ExternalRef finds the reference in a request, so that outcomes can join
	// its decisions.
	ExternalRef func(Request) string
}

// Instrument wraps a model function, so that each call that succeeds is logged.
// Its results and errors are untouched. The request and the response are either
// JSON as []byte, or values that marshal to it.
func Instrument[Request, Response any](
	c *Client, about Instrumentation[Request], model func(context.Context, Request) (Response, error),
) func(context.Context, Request) (Response, error) {
	return func(ctx context.Context, request Request) (Response, error) {
		x := Exchange{Format: about.Format, Model: about.Model}
		if about.ExternalRef != nil {
			x.ExternalRef = about.ExternalRef(request)
		}
		sent, unlogged := asJSON(request) // now, as the function may change it

		started := time.Now()
		response, err := model(ctx, request)
		if err != nil {
			return response, err
		}
		x.Request, x.Latency = sent, time.Since(started)

		if unlogged == nil {
			x.Response, unlogged = asJSON(response)
		}
		if unlogged == nil {
			_, unlogged = c.LogExchange(x)
		}
		if unlogged != nil {
			c.opts.Logger.Warn("trimset did not log a call", "error", unlogged)
		}
		return response, nil
	}
}

func asJSON(v any) ([]byte, error) {
	switch v := v.(type) {
	case []byte:
		return bytes.Clone(v), nil
	case interface{ RawJSON() string }: // as a result of openai-go has
		return []byte(v.RawJSON()), nil
	}
	return json.Marshal(v)
}
