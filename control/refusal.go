package control

import (
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/api"
)

// NotFound answers a request for a path that has no route.
func NotFound(c *fasthttp.RequestCtx) { api.NotFound(c) }

// MethodNotAllowed answers a request whose path has routes for other methods.
func MethodNotAllowed(c *fasthttp.RequestCtx) { api.MethodNotAllowed(c) }

// TooLarge answers a request whose body the server would not read.
func TooLarge(c *fasthttp.RequestCtx) { api.TooLarge(c) }

// Overloaded answers a request that the server has no room for.
func Overloaded(c *fasthttp.RequestCtx) { api.Overloaded(c) }
