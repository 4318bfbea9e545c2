package api

import (
	"fmt"

	"github.com/goccy/go-json"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/problem"
)

// A reply is a handler's answer when status 200 and a value are not enough.
type reply struct {
	status   int
	location string
	etag     string
	body     any // nil for none; a []byte is JSON already
}

func write(c *fasthttp.RequestCtx, value any) error {
	r, ok := value.(reply)
	if !ok {
		r = reply{status: fasthttp.StatusOK, body: value}
	}
	if r.body != nil {
		text, encoded := r.body.([]byte)
		if !encoded {
			var err error
			if text, err = json.Marshal(r.body); err != nil {
				return fmt.Errorf("writing the reply: %w", err)
			}
		}
		c.SetContentType("application/json")
		c.Response.SetBodyRaw(text)
	}
	c.SetStatusCode(r.status)
	c.Response.Header.Set("Cache-Control", "no-store")
	if r.location != "" {
		c.Response.Header.Set("Location", r.location)
	}
	if r.etag != "" {
		c.Response.Header.Set("ETag", r.etag)
	}
	return nil
}

func writeProblem(c *fasthttp.RequestCtx, p *problem.Error) {
	text, _ := json.Marshal(p) // strings and a number always encode
	c.SetStatusCode(p.Status)
	c.SetContentType("application/problem+json")
	c.SetBody(text)
	switch p.Status {
	case fasthttp.StatusUnauthorized:
		c.Response.Header.Set("WWW-Authenticate", "Bearer")
	case fasthttp.StatusServiceUnavailable:
		c.Response.Header.Set("Retry-After", "1")
	}
}
