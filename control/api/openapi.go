package api

import (
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/api/contract"
)

// serveOpenAPI needs no key: the document is the same for every project.
func (a *API) serveOpenAPI(c *fasthttp.RequestCtx) {
	text, err := contract.Document()
	if err != nil {
		a.Log.Error("the OpenAPI document could not be built", zap.Error(err))
		c.Error("internal error", fasthttp.StatusInternalServerError)
		return
	}
	c.SetContentType("application/json")
	c.Response.SetBodyRaw(text)
}
