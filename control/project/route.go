package project

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
)

const maxRoutes, maxPatternLen = 100, 256

// A Route sends the calls that match its path and its model to an upstream.
// In both, "*" is any text.
type Route struct {
	Path     *string `json:"path"`
	Model    *string `json:"model"`
	Upstream string  `json:"upstream"`
}

func routePointer(i int) string { return "/routes/" + strconv.Itoa(i) }

func validateRoutes(routes []Route) error {
	if len(routes) > maxRoutes {
		return problem.At("/routes", "must have at most %d routes", maxRoutes)
	}
	for i, r := range routes {
		if err := r.validate(routePointer(i)); err != nil {
			return err
		}
	}
	return nil
}

func (r Route) validate(at string) error {
	path, model := *cmp.Or(r.Path, new("*")), *cmp.Or(r.Model, new("*"))
	switch {
	case r.Path == nil && r.Model == nil:
		return problem.At(at, "must have a path or a model; upstream.name takes all other calls")
	case !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "*"), strings.Contains(path, "?"):
		return problem.At(at+"/path", "must begin with / or *, and have no query")
	}
	return cmp.Or(strict.Line(at+"/path", path, 1, maxPatternLen), strict.Line(at+"/model", model, 1, maxPatternLen))
}

// validateRouteUpstreams checks the upstreams that a change brings into use. One
// that the operator took away does not hold up other changes.
func validateRouteUpstreams(was, is *Settings, available []Upstream) error {
	for i, r := range is.Routes {
		used := slices.ContainsFunc(was.Routes, func(old Route) bool { return old.Upstream == r.Upstream })
		if used && was.Upstream.Credentials == is.Upstream.Credentials {
			continue
		}
		if err := validateUpstream(routePointer(i)+"/upstream", r.Upstream, is.Upstream.Credentials, available); err != nil {
			return err
		}
	}
	return nil
}
