package api

import (
	"context"
	"net/http"
	"strings"

	"trimset.dev/trimset/proxy/apikey"
)

func (a *API) bundleRoutes() []Route {
	return []Route{{"GET", "/v1/policies", apikey.Ingest, a.getBundle}}
}

func (a *API) getBundle(_ context.Context, r *request) (any, error) {
	etag := `"` + r.ETag() + `"`
	for tag := range strings.SplitSeq(string(r.http.Request.Header.Peek("If-None-Match")), ",") {
		tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/")
		if tag == "*" || strings.Trim(tag, `"`) == r.ETag() {
			return reply{status: http.StatusNotModified, etag: etag}, nil
		}
	}
	return reply{status: http.StatusOK, etag: etag, body: r.Bundle()}, nil
}
