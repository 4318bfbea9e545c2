package control_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"

	"go.uber.org/zap"

	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/upstream"
)

// reach has a model answer for every upstream.
func (g gateway) reach(model http.Handler) {
	server := httptest.NewServer(model)
	g.t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	equal(g.t, "the model's address", err, nil)
	config := proxy.Config{Log: zap.NewNop()}
	for _, u := range g.config.Upstreams {
		config.Upstreams = append(config.Upstreams, upstream.Config{Name: u.Name, Format: u.Format, URLs: []*url.URL{address}})
	}
	p, err := proxy.New(config)
	equal(g.t, "making a proxy", err, nil)
	g.t.Cleanup(p.Close)
	g.Reach(p)
}
