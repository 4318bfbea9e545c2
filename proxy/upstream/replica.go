package upstream

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"math"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// A replica is one URL of an upstream, with its connections.
type replica struct {
	url, proxy *url.URL // proxy may be nil
	addr       string
	prefix     string // of each request's target
	root       string // the target of a request for "/": the URL as it was written
	tls        *tls.Config
	client     *fasthttp.HostClient

	busy  atomic.Int64   // calls under way
	dials sync.WaitGroup // of calls that may be cancelled
	health
}

func newReplica(u *url.URL, config *Config) *replica {
	r := &replica{
		url: u, proxy: config.Proxies[u], addr: hostPort(u), prefix: strings.TrimRight(u.EscapedPath(), "/"),
		tls: &tls.Config{RootCAs: config.Roots, ClientSessionCache: tls.NewLRUClientSessionCache(0), DynamicRecordSizingDisabled: true},
	}
	r.root = cmp.Or(u.EscapedPath(), "/")
	if r.forwards() {
		r.prefix, r.root = "http://"+u.Host+r.prefix, "http://"+u.Host+r.root
	}
	r.client = &fasthttp.HostClient{
		Addr:                r.addr,
		DialTimeout:         r.dial,
		MaxConns:            math.MaxInt, // the server's limit on connections bounds them
		MaxIdleConnDuration: idleTime,
		ConnPoolStrategy:    fasthttp.LIFO,
		ReadBufferSize:      MaxHeaderBytes,
		WriteBufferSize:     64 << 10,
	}
	return r
}

// do makes a call on one of the client's connections. It stands in for
// HostClient.Do, which knows neither a stray reply nor a caller that has gone,
// and drops the reply that it is given before it has another.
func (r *replica) do(call *Call, dialTime time.Duration) error {
	r.address(call)
	for resent := false; ; {
		now := time.Now()
		if !now.Before(call.Deadline) {
			return errNoTime
		}
		try := (*replica).try
		if call.Context != nil {
			try = (*replica).tryUnlessCancelled
		}
		switch err := try(r, call, now, min(dialTime, call.Deadline.Sub(now))); {
		case errors.Is(err, errJustEnded) && !resent:
			// A server may close an idle connection just as it is taken. That is
			// the one failure after which the call is sent again, on a new one.
			resent = true
			r.client.CloseIdleConnections()
		case err != errStale: //nolint:errorlint // Wrapped, it is about a new connection.
			return err
		}
	}
}

// try sends a call once, at the given time.
func (r *replica) try(call *Call, now time.Time, dialTime time.Duration) error {
	c, err := r.acquire(dialTime)
	if err != nil {
		return err
	}
	reusable, err := c.exchange(call, now)
	c.release(reusable)
	return err
}

// acquire takes an idle connection, or makes one.
func (r *replica) acquire(dialTime time.Duration) (*conn, error) {
	pooled, err := r.client.AcquireConn(dialTime, false)
	if err != nil {
		return nil, &dialError{err}
	}
	c := pooled.Conn().(*conn)
	if c.release == nil { // fasthttp does not export the type of pooled
		c.release = func(reusable bool) {
			if reusable {
				r.client.ReleaseConn(pooled)
			} else {
				r.client.CloseConn(pooled)
			}
		}
	}
	return c, nil
}

func (r *replica) address(call *Call) {
	h := &call.Request.Header
	base, rest := r.prefix, call.Target
	if string(rest) == "/" || bytes.HasPrefix(rest, []byte("/?")) {
		base, rest = r.root, rest[1:]
	}
	call.uri = append(append(call.uri[:0], base...), rest...)
	h.SetRequestURIBytes(call.uri)
	h.Set(fasthttp.HeaderHost, r.url.Host)
	h.Del(fasthttp.HeaderProxyAuthorization) // which another replica may have added
	if r.forwards() {
		r.authorize(h)
	}
}
