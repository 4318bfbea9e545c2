package control_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/control/api"
	"trimset.dev/trimset/control/internal/services"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/wire/hosts"
)

// unmatched lists what is in only one of two lists of routes.
func unmatched(served, listed []string) (found []string) {
	for _, route := range served {
		if !slices.Contains(listed, route) {
			found = append(found, route+" is not listed")
		}
	}
	for _, route := range listed {
		if !slices.Contains(served, route) {
			found = append(found, route+" is not served")
		}
	}
	return found
}

// routesOf adds the routes that the proxy relays, which never reach the router. Its own tests call them.
func routesOf(r *router.Router) (routes []string) {
	routes = []string{"GET /v1/models", "GET /p/{key}/v1/models", "GET /p/{key}/health", "GET /p/{key}/metrics"}
	for _, path := range hosts.DecisionPaths {
		path = strings.Replace(strings.Replace(path, "*", "{account}", 1), "*", "{model}", 1)
		routes = append(routes, "POST "+path, "POST /p/{key}"+path)
	}
	for method, paths := range r.List() {
		for _, path := range paths {
			routes = append(routes, method+" "+path)
		}
	}
	return routes
}

func TestTheDocumentHasExactlyTheServersRoutes(t *testing.T) {
	t.Parallel()
	doc, r := openAPI(t), proxy.NewRouter(api.NotFound, api.MethodNotAllowed)
	new(proxy.Proxy).MountStatus(r)
	unwired := &api.API{Services: new(services.Services)}
	unwired.Mount(r)
	if found := unmatched(routesOf(r), doc.Routes()); found != nil {
		t.Fatalf("the router and control/api/contract/openapi differ: %q", found)
	}
	for _, route := range unwired.Routes() {
		equal(t, "x-scope of "+route.Path, doc.Scope(route.Method, route.Path), string(route.Scope))
	}

	r.GET("/v1/admin/extra", func(*fasthttp.RequestCtx) {})
	equal(t, "with a stray route on each side", fmt.Sprint(unmatched(routesOf(r), append(doc.Routes(), "GET /gone"))),
		"[GET /v1/admin/extra is not listed GET /gone is not served]")
}

func TestAGatewayWithoutTheAPISaysWhichRoleItLacks(t *testing.T) {
	t.Parallel()
	r := proxy.NewRouter(api.NotFound, api.MethodNotAllowed)
	unwired := &api.API{Services: new(services.Services)}
	unwired.MountAbsent(r)
	for _, route := range unwired.Routes() {
		var c fasthttp.RequestCtx
		c.Request.Header.SetMethod(route.Method)
		c.Request.SetRequestURI(route.Path)
		r.Handler(&c)
		if reply := &c.Response; reply.StatusCode() != 503 || !bytes.Contains(reply.Body(), []byte("the role api")) {
			t.Errorf("%s %s: %s", route.Method, route.Path, reply)
		}
	}
}
