package api

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/internal/directory"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
)

const maxBody = 1 << 20

var errTooLarge = problem.TooLarge.Errorf("the body is over 1 MB")

// A request is a call whose key may use the route.
type request struct {
	*directory.Grant
	http *fasthttp.RequestCtx
}

// withBody makes a handler of a function that takes a decoded body.
func withBody[T any](handle func(context.Context, *request, T) (any, error)) handler {
	return func(ctx context.Context, r *request) (any, error) {
		body, err := r.body()
		if err != nil {
			return nil, err
		}
		var in T
		if err := strict.Decode(body, &in); err != nil {
			return nil, err
		}
		return handle(ctx, r, in)
	}
}

// withPage makes a handler of a function that lists. A query parameter that is
// not among its filters is refused, lest a typo pass for a filter.
func withPage(handle func(context.Context, *request, page.Request) (any, error), filters ...string) handler {
	known := append([]string{"cursor", "limit"}, filters...)
	return func(ctx context.Context, r *request) (any, error) {
		for name := range r.http.QueryArgs().All() {
			if !slices.Contains(known, string(name)) {
				return nil, problem.Malformed.Errorf("%.64q is not a parameter of this list; it takes %s", name, strings.Join(known, ", "))
			}
		}
		p, err := page.Parse(r.query("cursor"), r.query("limit"))
		if err != nil {
			return nil, err
		}
		return handle(ctx, r, p)
	}
}

// body is valid until the handler returns.
func (r *request) body() ([]byte, error) {
	if r.http.Request.Header.ContentLength() > maxBody || len(r.http.PostBody()) > maxBody {
		return nil, errTooLarge
	}
	return bytes.TrimPrefix(r.http.PostBody(), []byte("\uFEFF")), nil
}

func (r *request) query(name string) string { return string(r.http.QueryArgs().Peek(name)) }

func (r *request) param(name string) string { return strict.Param(r.http, name) }

func (r *request) id() (uuid.UUID, error) { return strict.ParseID(r.param("id")) }
