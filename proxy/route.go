package proxy

import (
	"bufio"
	"errors"
	"io"
	"log"
	"strings"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/http1"
)

// maxRouteBody is the most that is read of a request that is not relayed.
const maxRouteBody = 1 << 20

// silence stands for fasthttp's log, which can quote a request and the key in it.
var silence = log.New(io.Discard, "", 0)

// NewRouter returns a router that neither redirects nor answers for a route.
func NewRouter(notFound, wrongMethod fasthttp.RequestHandler) *router.Router {
	r := router.New()
	r.RedirectTrailingSlash, r.RedirectFixedPath, r.HandleOPTIONS = false, false, false
	r.NotFound = notFound
	r.MethodNotAllowed = func(ctx *fasthttp.RequestCtx) {
		h := &ctx.Response.Header // in which the router lists OPTIONS all the same
		h.Set(fasthttp.HeaderAllow, strings.Replace(string(h.Peek(fasthttp.HeaderAllow)), ", OPTIONS", "", 1))
		wrongMethod(ctx)
	}
	return r
}

// route serves a request that is not relayed.
func (c *caller) route(handler fasthttp.RequestHandler) {
	err := http1.ErrNoRoom
	// A supervisor would kill a gateway that is merely busy, and an operator must see why it is.
	if !c.spare || string(c.path) == healthPath || string(c.path) == metricsPath {
		err = c.readBody(maxRouteBody)
	}
	switch {
	case err == nil:
		c.handle(handler)
	case errors.Is(err, http1.ErrLongBody):
		c.handle(c.TooLarge)
	case errors.Is(err, http1.ErrNoRoom):
		c.proxy.meter.failures.add(failOverloaded.code)
		c.handle(c.Overloaded)
	}
}

// handle shows the request to a handler, and sends its response.
func (c *caller) handle(handler fasthttp.RequestHandler) {
	var ctx fasthttp.RequestCtx
	ctx.Init2(c.conn, silence, true)
	defer ctx.Response.Reset() // which gives its buffer back

	h := &ctx.Request.Header
	h.SetMethodBytes(c.request.Method)
	head := h.IsHead()
	if head {
		h.SetMethod(fasthttp.MethodGet)
	}
	h.SetRequestURIBytes(c.request.Target)
	for _, f := range c.request.Fields {
		if !c.request.EndsHere(f.Name) {
			h.AddBytesV(f.Name, f.Value)
		}
	}
	h.SetContentLength(len(c.request.Body))
	ctx.Request.SetBodyRaw(c.request.Body)
	ctx.Response.Header.SetNoDefaultContentType(true)
	c.runHandler(handler, &ctx)

	ctx.Response.SkipBody = head
	if value := c.connection(); value != "" {
		ctx.Response.Header.Set(fasthttp.HeaderConnection, value)
	}
	w := bufio.NewWriter(c.conn)
	if ctx.Response.Write(w) != nil || w.Flush() != nil {
		c.last = true
	}
}

func (c *caller) runHandler(handler fasthttp.RequestHandler, ctx *fasthttp.RequestCtx) {
	defer func() {
		if cause := recover(); cause != nil {
			c.proxy.logPanic("a handler panicked", cause)
			ctx.Error("internal error", fasthttp.StatusInternalServerError)
		}
	}()
	handler(ctx)
}
