package proxy

import (
	"bytes"
	"time"

	"github.com/fasthttp/router"
	"github.com/goccy/go-json"
	"github.com/valyala/fasthttp"
)

// Status is the state of the parts around the proxy.
type Status struct {
	Ready      bool // keys and bundles are held, and the process is not stopping
	DatabaseUp bool
	DiskFull   bool          // the gateway's or the database's
	BundleAge  time.Duration // since the database last confirmed the bundles
	Spool      SpoolStatus
	Version    string // of the build
	Suspended  int    // active policies whose guarantee is suspended
	Fleet      *Fleet // nil until the database has answered
}

// A Fleet is how the alerts and jobs of all gateways on a database stand. It is shared, and never changes.
type Fleet struct {
	OpenAlerts map[string]int // by severity
	LastCheck  time.Time      // the end of the last hourly checks
	LastJob    time.Time      // the end of the last scheduled work of any kind
	OldestJob  time.Time      // when the oldest unfinished job was accepted; zero if there is none
}

// SpoolStatus is what waits for the database, and what became of the rest.
type SpoolStatus struct {
	Bytes       int64   `json:"bytes"`
	AgeSeconds  float64 `json:"age_seconds"`
	SecondsLeft float64 `json:"seconds_left"` // until it is full; 0 unless it grows faster than it drains
	Stored      uint64  `json:"stored"`
	Dropped     uint64  `json:"dropped"`
	Corrupt     uint64  `json:"corrupt"`
	Refused     uint64  `json:"refused"`
}

// MountStatus adds /health, /ready and /metrics. They need no key, so they name
// nothing of any project.
func (p *Proxy) MountStatus(r *router.Router) {
	r.GET(healthPath, func(ctx *fasthttp.RequestCtx) { writeJSON(ctx, map[string]string{"status": "ok"}) })
	r.GET("/ready", p.serveReady)
	r.GET(metricsPath, p.serveMetrics)
}

func (p *Proxy) serveReady(ctx *fasthttp.RequestCtx) {
	status := p.status()
	if !status.Ready {
		ctx.SetStatusCode(fasthttp.StatusServiceUnavailable)
	}
	writeJSON(ctx, map[string]bool{"ready": status.Ready, "database": status.DatabaseUp, "disk_full": status.DiskFull})
}

func (p *Proxy) serveMetrics(ctx *fasthttp.RequestCtx) {
	report := p.meter.report(p.status())
	accept := ctx.Request.Header.Peek(fasthttp.HeaderAccept)
	ctx.Response.Header.Set(fasthttp.HeaderVary, fasthttp.HeaderAccept)
	// Some HTTP libraries ask for "application/json, text/plain" by default.
	scraper := bytes.Contains(accept, []byte("text/plain")) || bytes.Contains(accept, []byte("openmetrics"))
	if !scraper || bytes.HasPrefix(accept, []byte("application/json")) {
		writeJSON(ctx, report)
		return
	}
	ctx.SetContentType("text/plain; version=0.0.4; charset=utf-8")
	if err := p.meter.writePrometheus(ctx, report); err != nil {
		ctx.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}

func writeJSON(ctx *fasthttp.RequestCtx, v any) {
	body, err := json.Marshal(v)
	if err != nil {
		ctx.Error(err.Error(), fasthttp.StatusInternalServerError)
		return
	}
	ctx.Success("application/json", body)
}
