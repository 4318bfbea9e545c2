package proxy

import (
	"errors"
	"strings"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/upstream"
)

const openAIPath, modelsPath, healthPath, metricsPath = "/v1/decisions", "/v1/models", "/health", "/metrics"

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
	notRelayed, relay := handler((*caller).refuseCall), handler((*caller).relay)
	s.keyed = NewRouter(notRelayed, notRelayed)
	for _, r := range []*router.Router{s.bare, s.keyed} {
		for _, path := range []string{"/v1/systemone", "/", "/v3/compat/v1/systemone", openAIPath} {
			r.POST(path, relay)
		}
		r.GET(modelsPath, relay)
	}
	// Under a key in the path, all that a vendor's client may ask for is the model's.
	s.keyed.GET(healthPath, relay)
	s.keyed.GET(metricsPath, relay)
}

func (c *caller) dispatch(ctx *fasthttp.RequestCtx) {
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
