package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/services"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/sink/query"
)

// resultHeaders are those of the database's reply that the caller gets.
var resultHeaders = []string{
	"Content-Type", "Content-Encoding", "X-ClickHouse-Format", "X-ClickHouse-Timezone", "X-ClickHouse-Summary",
	"X-ClickHouse-Query-Id", "X-ClickHouse-Exception-Code", "X-ClickHouse-Exception-Tag",
}

// mountSQL adds ClickHouse's HTTP interface, whose errors are in that interface's form too.
func mountSQL(r *router.Router, serve func(*fasthttp.RequestCtx) error) {
	handler := func(c *fasthttp.RequestCtx) {
		c.Response.Header.Set("Cache-Control", "no-store")
		// A result is the text of users, and the console shares this origin.
		c.Response.Header.Set("Content-Security-Policy", "sandbox")
		c.Response.Header.Set("X-Content-Type-Options", "nosniff")
		if err := serve(c); err != nil {
			e := asException(err)
			c.SetStatusCode(e.Status)
			c.Response.Header.Set("X-ClickHouse-Exception-Code", strconv.Itoa(e.Code))
			writeLine(c, e.Error())
		}
	}
	r.GET("/sql", handler)
	r.POST("/sql", handler)
	otherwise := r.NotFound
	r.NotFound = func(c *fasthttp.RequestCtx) {
		// Some clients add a slash, and the router cannot hold both paths.
		if string(c.URI().PathOriginal()) == "/sql/" && (c.IsGet() || c.IsPost()) {
			handler(c)
			return
		}
		otherwise(c)
	}
	r.GET("/sql/ping", func(c *fasthttp.RequestCtx) { writeLine(c, "Ok.") })
}

func writeLine(c *fasthttp.RequestCtx, line string) {
	c.SetContentType("text/plain; charset=UTF-8")
	c.SetBodyString(line + "\n")
}

func asException(err error) *query.Error {
	if e, ok := errors.AsType[*query.Error](err); ok {
		return e
	}
	e := &query.Error{
		Status: http.StatusServiceUnavailable, Code: 210, Name: "NETWORK_ERROR",
		Message: "the database did not answer in time, or at all; the gateway's log has the cause",
	}
	if p, ok := errors.AsType[*problem.Error](err); ok {
		e.Status, e.Message = p.Status, p.Detail
	}
	switch e.Status {
	case http.StatusBadRequest:
		e.Code, e.Name = 36, "BAD_ARGUMENTS"
	case http.StatusUnauthorized:
		e.Code, e.Name = 516, "AUTHENTICATION_FAILED"
	case http.StatusForbidden:
		e.Code, e.Name = 497, "ACCESS_DENIED"
	}
	return e
}

func (a *API) serveSQL(c *fasthttp.RequestCtx) error {
	q, key, err := readQuery(c)
	if err != nil {
		return err
	}
	if c.IsGet() && q.Statement == "" { // as ClickHouse answers
		writeLine(c, "Ok.")
		return nil
	}
	if _, ok := apikey.ScopeOf(key); !ok {
		return problem.Unauthorized.Errorf("send a trimset key with the read scope as the password")
	}
	grant, err := a.authorize(key, apikey.Read)
	if err != nil {
		return err
	}
	q.Project = grant.Actor.Project
	authorized := func() error {
		_, err := a.authorize(key, apikey.Read)
		return err
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	result, err := a.awaitResult(ctx, q, func() { //nolint:bodyclose // resultBody closes it
		if proxy.HungUp(c) {
			cancel(problem.Malformed.Errorf("the caller has gone"))
		} else if err := authorized(); err != nil {
			cancel(err)
		}
	})
	if err != nil {
		defer cancel(nil)
		return cmp.Or(context.Cause(ctx), err)
	}
	c.SetStatusCode(result.StatusCode)
	result.Header.Set("X-ClickHouse-Query-Id", cmp.Or(q.Params.Get("query_id"), result.Header.Get("X-ClickHouse-Query-Id")))
	for _, name := range resultHeaders {
		if value := result.Header.Get(name); value != "" {
			c.Response.Header.Set(name, value)
		}
	}
	c.SetBodyStream(&resultBody{result.Body, authorized, cancel}, -1)
	return nil
}

// awaitResult calls watch now and then, on the caller's goroutine, until the result begins.
func (a *API) awaitResult(ctx context.Context, q query.Request, watch func()) (*http.Response, error) {
	result, err := services.Watch(func() (*http.Response, error) { return a.SQL.Query(ctx, q) }, watch)
	if _, told := errors.AsType[*query.Error](err); err != nil && !told && ctx.Err() == nil {
		a.Log.Warn("the database did not serve a request", zap.String("route", "/sql"), zap.Error(err))
	}
	return result, err
}

// A resultBody breaks off when the key is revoked. The server then closes the
// connection without the last chunk, so a part cannot pass for the whole.
type resultBody struct {
	body       io.ReadCloser
	authorized func() error
	cancel     context.CancelCauseFunc
}

func (b *resultBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if err := b.authorized(); err != nil {
		return 0, err
	}
	return n, err
}

func (b *resultBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

// readQuery returns a request without its credentials, and the key among them.
// Neither borrows from c.
func readQuery(c *fasthttp.RequestCtx) (q query.Request, key []byte, err error) {
	h := &c.Request.Header
	if q.Params, err = url.ParseQuery(strings.ReplaceAll(string(c.URI().QueryString()), ";", "%3B")); err != nil {
		return q, nil, problem.Malformed.Errorf("the address is not properly percent-encoded")
	}
	basic := http.Request{Header: http.Header{"Authorization": {string(h.Peek("Authorization"))}}}
	user, password, _ := basic.BasicAuth()
	key = []byte(cmp.Or(string(keyOf(h)), string(h.Peek("X-ClickHouse-Key")), password, q.Params.Get("password"), user))

	for param, header := range map[string]string{"database": "X-ClickHouse-Database", "default_format": "X-ClickHouse-Format"} {
		if value := h.Peek(header); len(value) > 0 {
			q.Params.Set(param, string(value))
		}
	}
	body, err := c.Request.BodyUncompressedWithLimit(query.MaxStatementBytes)
	switch {
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		return q, nil, query.ErrTooLong
	case err != nil:
		return q, nil, problem.Malformed.Errorf("the body does not have the Content-Encoding that it claims")
	case len(h.MultipartFormBoundary()) > 0:
		return q, nil, problem.Malformed.Errorf("/sql takes no forms or external tables; send the statement as the body")
	}
	q.Statement = strings.TrimSpace(fmt.Sprintf("%s\n%s", q.Params.Get("query"), bytes.TrimPrefix(body, []byte("\uFEFF"))))
	q.AcceptEncoding = string(h.Peek("Accept-Encoding"))
	for _, name := range []string{"query", "user", "password"} {
		q.Params.Del(name)
	}
	return q, key, nil
}
