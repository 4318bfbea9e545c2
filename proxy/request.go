package proxy

import (
	"bytes"
	"errors"
	"os"
	"time"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/upstream"
)

var (
	errMalformed   = errors.New("the request is not valid HTTP/1.1")
	errManyHeaders = errors.New("the headers pass 64 KiB or 1,000 lines")
	errNotSentYet  = errors.New("the caller waits to be asked for the body")
)

// A request is what a caller knows of the one that it is at.
type request struct {
	fields        []field // as they were sent, but for the letter case of their names; borrowed from fasthttp
	wholePath     []byte
	pathKey, path []byte           // as splitKeyPath gives them
	destination   *upstream.Client // nil until it is chosen
	keyID         uuid.UUID        // once it is authenticated
	deadline      time.Time        // the caller's own; zero if it set none
	unread        bool             // some of it may still be to come
	expecting     bool             // the caller waits for 100 Continue
}

type field struct{ name, value []byte }

// answer serves a request whose headers have been read.
func (c *caller) answer(ctx *fasthttp.RequestCtx) {
	defer func() {
		if cause := recover(); cause != nil {
			c.proxy.logPanic("a handler panicked", cause)
			ctx.Error("internal error", fasthttp.StatusInternalServerError)
		}
		if !c.expecting && (c.spare || c.unread || c.stopping.Load()) {
			ctx.SetConnectionClose()
		}
	}()
	c.unread = true
	if err := c.readFields(&ctx.Request.Header); err != nil {
		c.refuseUnread(ctx, err)
		return
	}
	c.dispatch(ctx)
}

// expect answers "Expect: 100-continue". It serves the request as far as its
// body, so that whatever would refuse it unread does so now.
func (c *caller) expect(ctx *fasthttp.RequestCtx) (status int) {
	c.expecting = true
	c.answer(ctx)
	c.expecting = false
	if ctx.Response.StatusCode() == fasthttp.StatusOK {
		return fasthttp.StatusContinue
	}
	return ctx.Response.StatusCode()
}

// readFields lists the headers. It refuses what fasthttp lets by but another
// server could frame differently: a folded line, or a transfer coding that is
// not chunks alone.
func (c *caller) readFields(h *fasthttp.RequestHeader) error {
	lines := bytes.Count(h.RawHeaders(), []byte("\n")) - 1 // the last is empty
	if lines > upstream.MaxHeaderLines {
		return errManyHeaders
	}
	c.fields = c.fields[:0]
	for name, value := range h.AllInOrder() {
		c.fields = append(c.fields, field{name, value})
	}
	coding := c.header(fasthttp.HeaderTransferEncoding)
	if len(c.fields) < lines || coding != nil && (h.ContentLength() >= 0 || h.ConnectionClose() && c.header(fasthttp.HeaderContentLength) != nil) {
		return errMalformed
	}
	return nil
}

// header returns the first value under a name as fasthttp spells it, or nil.
func (r *request) header(name string) []byte {
	for _, f := range r.fields {
		if string(f.name) == name {
			return f.value
		}
	}
	return nil
}

// readBody reads the body, into buf if it fits. It answers the request itself
// if it fails for any cause but the limits.
func (c *caller) readBody(ctx *fasthttp.RequestCtx, buf []byte, limit int) ([]byte, error) {
	length := ctx.Request.Header.ContentLength()
	switch {
	case length > limit:
		return buf, budget.ErrTooLarge
	case c.expecting:
		return buf, errNotSentYet
	case !ctx.Request.IsBodyStream():
		length = 0
	}
	body, err := c.share.Read(buf, ctx.RequestBodyStream(), length, limit)
	c.unread = err != nil
	if c.unread && !budget.OverLimit(err) {
		c.refuseUnread(ctx, err)
	}
	return body, err
}

// refuseUnread answers a request that could not be read.
func (c *caller) refuseUnread(ctx *fasthttp.RequestCtx, err error) {
	status, code, message := fasthttp.StatusBadRequest, "malformed", errMalformed.Error()
	_, long := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, fasthttp.ErrTimeout):
		status, code, message = fasthttp.StatusRequestTimeout, "read_timeout", "the request did not arrive in time"
	case long, errors.Is(err, errManyHeaders):
		status, code, message = fasthttp.StatusRequestHeaderFieldsTooLarge, "headers_too_large", errManyHeaders.Error()
	}
	c.unread = true
	c.proxy.meter.failures.add(code)
	ctx.Error(message, status)
}
