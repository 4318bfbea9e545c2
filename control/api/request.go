package api

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/internal/directory"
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

// only refuses any other query parameter, lest a typo pass for a filter. what names the route to its caller.
func (r *request) only(what string, known []string) error {
	for name := range r.http.QueryArgs().All() {
		if !slices.Contains(known, string(name)) {
			return problem.Malformed.Errorf("%.64q is not a parameter of %s; it takes %s", name, what, strings.Join(known, ", "))
		}
	}
	return nil
}

// flag returns a parameter that is true or false, or the usual value if it is absent.
func (r *request) flag(name string, usual bool) (bool, error) {
	switch text := r.query(name); text {
	case "":
		return usual, nil
	case "true", "false":
		return text == "true", nil
	}
	return false, problem.Malformed.Errorf("%s must be true or false", name)
}

// span returns the parameters from and to, or nil for one that is absent.
func (r *request) span() (from, to *time.Time, err error) {
	from, errFrom := r.instant("from")
	to, errTo := r.instant("to")
	if from != nil && to != nil && to.Before(*from) {
		return nil, nil, problem.Malformed.Errorf("from must not be after to")
	}
	return from, to, cmp.Or(errFrom, errTo)
}

func (r *request) instant(name string) (*time.Time, error) {
	text := r.query(name)
	if text == "" {
		return nil, nil
	}
	// The plus sign of an offset arrives as a space unless it was escaped.
	t, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil {
		return nil, problem.Malformed.Errorf("%s must be an RFC 3339 time, such as 2026-03-01T00:00:00Z", name)
	}
	return &t, nil
}
