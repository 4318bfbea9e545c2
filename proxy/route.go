package proxy

import (
	"errors"
	"strings"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/wire/hosts"
)

const modelsPath, healthPath, metricsPath = "/v1/models", "/health", "/metrics"

// maxRouteBody is the most that is read of a request that is not relayed.
const maxRouteBody = 1 << 20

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

// mountRelays makes the routers that see a request first, before its body is read.
func (s *Server) mountRelays() {
	other := handler(func(c *caller, ctx *fasthttp.RequestCtx) { c.route(ctx, s.Routes.Handler) })
	s.bare = NewRouter(other, handler((*caller).wrongMethod))
	if !s.Relays {
		s.keyed = NewRouter(handler(func(c *caller, ctx *fasthttp.RequestCtx) { c.route(ctx, s.Routes.NotFound) }), nil)
		return
	}
	// The routers hold the fixed paths. Those with a "*", and the operator's, are tried on a miss.
	s.bare.NotFound = handler((*caller).bareMiss)
	s.keyed = NewRouter(handler((*caller).keyedMiss), handler((*caller).keyedMiss))
	relay := handler((*caller).relay)
	for _, r := range []*router.Router{s.bare, s.keyed} {
		for _, path := range hosts.DecisionPaths {
			if !strings.Contains(path, "*") {
				r.POST(path, relay)
			}
		}
		r.GET(modelsPath, relay)
	}
	// Under a key in the path, all that a vendor's client may ask for is the model's.
	s.keyed.GET(healthPath, relay)
	s.keyed.GET(metricsPath, relay)
}

// bareMiss relays a decision, unless its path is one of trimset's own.
func (c *caller) bareMiss(ctx *fasthttp.RequestCtx) {
	if path := borrow(c.wholePath); ctx.IsPost() && c.proxy.takes(path) {
		if own, _ := c.Routes.Lookup(fasthttp.MethodPost, path, nil); own == nil {
			c.relay(ctx)
			return
		}
	}
	c.route(ctx, c.Routes.Handler)
}

func (c *caller) keyedMiss(ctx *fasthttp.RequestCtx) {
	if ctx.IsPost() && c.proxy.takes(borrow(c.path)) {
		c.relay(ctx)
		return
	}
	c.refuseCall(ctx)
}

// takes reports whether any upstream takes decisions at path.
func (p *Proxy) takes(path string) bool {
	for _, u := range p.upstreams {
		if u.Takes(path) {
			return true
		}
	}
	return false
}

func (c *caller) dispatch(ctx *fasthttp.RequestCtx) {
	c.destination = nil
	uri := ctx.URI()
	if len(c.wholePath) == 0 { // else expect has been here, and has taken the key out of uri
		c.wholePath = append(c.wholePath, uri.PathOriginal()...)
	}
	c.pathKey, c.path = splitKeyPath(c.wholePath)
	if len(c.pathKey) == 0 {
		c.bare.Handler(ctx)
		return
	}
	uri.SetPathBytes(c.path)
	c.keyed.Handler(ctx)
}

func (c *caller) wrongMethod(ctx *fasthttp.RequestCtx) {
	if string(c.path) == "/" { // where the console begins too
		c.route(ctx, c.Routes.Handler)
		return
	}
	allowed := string(ctx.Response.Header.Peek(fasthttp.HeaderAllow))
	c.route(ctx, func(ctx *fasthttp.RequestCtx) {
		ctx.Response.Header.Set(fasthttp.HeaderAllow, allowed)
		c.Routes.MethodNotAllowed(ctx)
	})
}

// route serves a request that is not relayed.
func (c *caller) route(ctx *fasthttp.RequestCtx, serve fasthttp.RequestHandler) {
	beginOwnReply(ctx)
	body, err := []byte(nil), budget.ErrNoRoom
	// A supervisor would kill a gateway that is merely busy, and an operator must see why it is.
	if !c.spare || string(c.path) == healthPath || string(c.path) == metricsPath {
		c.chooseBudget(ctx.Request.Header.ContentLength())
		body, err = c.readBody(ctx, nil, maxRouteBody)
	}
	switch {
	case err == nil:
		if ctx.IsHead() { // fasthttp has noted that, and leaves the body out
			ctx.Request.Header.SetMethod(fasthttp.MethodGet)
		}
		ctx.Request.SetBodyRaw(body)
		serve(ctx)
	case errors.Is(err, budget.ErrTooLarge):
		c.TooLarge(ctx)
	case errors.Is(err, budget.ErrNoRoom):
		c.proxy.meter.failures.add(failOverloaded.code)
		c.Overloaded(ctx)
	}
}

// chooseBudget keeps bodies that come with no known key from the room that calls need.
func (c *caller) chooseBudget(length int) {
	c.share.Budget, c.share.Ceiling = &c.memory.keyless, c.memory.keylessCeiling
	if length > budget.FreeBytes || length == upstream.Chunked {
		if project, _ := c.authenticate(); project != nil {
			c.share = c.memory.requestShare()
		}
	}
}

// beginOwnReply empties the reply and gives it a Date, which a model's does not get.
func beginOwnReply(ctx *fasthttp.RequestCtx) {
	ctx.Response.Reset()
	ctx.Response.Header.SetNoDefaultContentType(true)
}
