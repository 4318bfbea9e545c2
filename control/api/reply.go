package api

import (
	"fmt"
	"io"

	"github.com/goccy/go-json"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/problem"
)

// A reply is a handler's answer when status 200 and a value are not enough.
type reply struct {
	status   int
	location string
	etag     string
	body     any // nil for none; a []byte is JSON already
}

// A stream is an answer of JSON lines, read after the handler has returned and
// only as fast as the caller takes them. On an error the server closes the
// connection without the last chunk, so a part cannot pass for the whole.
type stream struct {
	lines io.Reader
	log   *zap.Logger
}

func (s stream) Read(p []byte) (int, error) {
	n, err := s.lines.Read(p)
	if err != nil && err != io.EOF {
		s.log.Warn("a streamed reply broke off", zap.Error(err))
	}
	return n, err
}

func write(c *fasthttp.RequestCtx, value any) error {
	c.Response.Header.Set("Cache-Control", "no-store")
	if s, ok := value.(stream); ok {
		c.SetContentType("application/x-ndjson")
		c.SetBodyStream(s, -1)
		return nil
	}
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
