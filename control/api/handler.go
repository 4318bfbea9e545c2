package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/job"
)

// A handler returns a value to send as JSON with status 200, or a reply for
// anything else.
type handler func(context.Context, *request) (any, error)

// sampleTimeout replaces timeout for the routes that may read many labelled decisions.
const sampleTimeout = 50 * time.Second

func patiently(handle handler) handler {
	return func(ctx context.Context, r *request) (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sampleTimeout)
		defer cancel()
		return handle(ctx, r)
	}
}

// with makes a handler of a function that takes what read finds in the request.
func with[T any](read func(*request) (T, error), handle func(context.Context, *request, T) (any, error)) handler {
	return func(ctx context.Context, r *request) (any, error) {
		value, err := read(r)
		if err != nil {
			return nil, err
		}
		return handle(ctx, r, value)
	}
}

// withBody is with for the decoded body.
func withBody[T any](handle func(context.Context, *request, T) (any, error)) handler {
	return with((*request).body, func(ctx context.Context, r *request, body []byte) (any, error) {
		var in T
		if err := strict.Decode(body, &in); err != nil {
			return nil, err
		}
		return handle(ctx, r, in)
	})
}

// withPage is with for the page of a list, which takes no parameters but its filters.
func withPage(handle func(context.Context, *request, page.Request) (any, error), filters ...string) handler {
	known := append([]string{"cursor", "limit"}, filters...)
	return with(func(r *request) (page.Request, error) {
		p, err := page.Parse(r.query("cursor"), r.query("limit"))
		return p, cmp.Or(r.only("this list", known), err)
	}, handle)
}

// The rest each make a handler of a service's method, for a route that only passes its request on.

func list[T any](method func(context.Context, uuid.UUID, page.Request) (page.List[T], error)) handler {
	return withPage(func(ctx context.Context, r *request, p page.Request) (any, error) {
		return method(ctx, r.Actor.Project, p)
	})
}

func getByName[T any](param string, method func(context.Context, uuid.UUID, string) (T, error)) handler {
	return func(ctx context.Context, r *request) (any, error) {
		return method(ctx, r.Actor.Project, r.param(param))
	}
}

func getByID[T any](method func(ctx context.Context, project, id uuid.UUID) (T, error)) handler {
	return with((*request).id, func(ctx context.Context, r *request, id uuid.UUID) (any, error) {
		return method(ctx, r.Actor.Project, id)
	})
}

// act passes on the actor, and what read finds.
func act[In, T any](read func(*request) (In, error), method func(context.Context, change.Actor, In) (T, error)) handler {
	return with(read, func(ctx context.Context, r *request, in In) (any, error) {
		return method(ctx, r.Actor, in)
	})
}

func deleteByID(method func(context.Context, change.Actor, uuid.UUID) error) handler {
	return with((*request).id, func(ctx context.Context, r *request, id uuid.UUID) (any, error) {
		return reply{status: http.StatusNoContent}, method(ctx, r.Actor, id)
	})
}

func create[In, T any](method func(context.Context, change.Actor, In) (T, error)) handler {
	return withBody(func(ctx context.Context, r *request, in In) (any, error) {
		made, err := method(ctx, r.Actor, in)
		return reply{status: http.StatusCreated, body: made}, err
	})
}

func startJob[In any](param string, method func(context.Context, change.Actor, string, In) (job.Job, error)) handler {
	return withBody(func(ctx context.Context, r *request, in In) (any, error) {
		return accepted(method(ctx, r.Actor, r.param(param), in))
	})
}
