// Package api is the REST API: it checks keys and scopes, decodes requests and
// writes replies and problems. What a route does lives in the package of its
// resource, so that another front end can do the same.
package api

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/internal/directory"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/services"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
)

// timeout bounds a call's wait for the database.
const timeout = 8 * time.Second

// An API serves the routes.
type API struct{ *services.Services }

// Mount adds every route to r.
func (a *API) Mount(r *router.Router) {
	r.GET("/openapi.json", a.serveOpenAPI)
	mountSQL(r, a.serveSQL)
	for _, route := range a.Routes() {
		r.Handle(route.Method, route.Path, func(c *fasthttp.RequestCtx) {
			if err := a.serve(c, route); err != nil {
				writeProblem(c, a.Explain(err, route.Method+" "+route.Path))
			}
		})
	}
}

// MountAbsent adds every route to r, for a gateway that does not serve them. A client
// keeps what it sent and tries again after a 503, and would drop it after a 404.
func (a *API) MountAbsent(r *router.Router) {
	absent := problem.Unavailable.Errorf("this gateway does not have the role api; add it to TRIMSET_ROLES, or send the request to a gateway that has it")
	mountSQL(r, func(*fasthttp.RequestCtx) error { return absent })
	for _, route := range a.Routes() {
		r.Handle(route.Method, route.Path, func(c *fasthttp.RequestCtx) { writeProblem(c, absent) })
	}
}

func (a *API) serve(c *fasthttp.RequestCtx, route Route) error {
	grant, err := a.authorize(keyOf(&c.Request.Header), route.Scope)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	value, err := route.handle(ctx, &request{Grant: grant, http: c})
	if err != nil {
		return err
	}
	return write(c, value)
}

func keyOf(h *fasthttp.RequestHeader) []byte {
	key := h.Peek("X-Trimset-Key")
	if scheme, token, _ := bytes.Cut(h.Peek("Authorization"), []byte(" ")); len(key) == 0 && bytes.EqualFold(scheme, []byte("Bearer")) {
		key = bytes.TrimSpace(token)
	}
	return key
}

func (a *API) authorize(key []byte, needed apikey.Scope) (*directory.Grant, error) {
	if _, ok := apikey.ScopeOf(key); !ok {
		return nil, problem.Unauthorized.Errorf("send a trimset key as Authorization: Bearer <key>")
	}
	grant, err := a.Directory.Grant(key)
	switch {
	case errors.Is(err, proxy.ErrUnknownKey):
		return nil, problem.Unauthorized.Errorf("the key is unknown or revoked")
	case err != nil:
		return nil, problem.Unavailable.Errorf("this gateway does not know the key, and the database does not answer; try again shortly")
	case grant.Scope != needed && grant.Scope != apikey.Admin:
		return nil, problem.Forbidden.Errorf("this route needs a key with the %s scope, and this one has %s", needed, grant.Scope)
	}
	return grant, nil
}

// NotFound answers a request for a path that has no route.
func NotFound(c *fasthttp.RequestCtx) {
	// The path is not repeated, since it may hold a key.
	writeProblem(c, problem.NotFound.Errorf("no route has this path"))
}

// MethodNotAllowed answers a request whose path has routes for other methods.
func MethodNotAllowed(c *fasthttp.RequestCtx) {
	writeProblem(c, problem.MethodNotAllowed.Errorf("this path takes other methods; see the Allow header"))
}

// TooLarge answers a request whose body the server would not read.
func TooLarge(c *fasthttp.RequestCtx) { writeProblem(c, errTooLarge) }

// Overloaded answers a request that the server has no room for.
func Overloaded(c *fasthttp.RequestCtx) {
	writeProblem(c, problem.Unavailable.Errorf("the gateway is overloaded, and has not read the request; try again shortly"))
}
