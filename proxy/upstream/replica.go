package upstream

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"trimset.dev/trimset/proxy/internal/http1"
)

// A replica is one URL of an upstream, with its idle connections.
type replica struct {
	addr   string
	host   string
	prefix string
	tls    *tls.Config // nil for http

	busy       atomic.Int64 // calls under way
	asideUntil atomic.Int64 // Unix nanoseconds

	mu     sync.Mutex
	idle   []*conn // the last is the most recently used
	unused int     // how many at the front have lain there since closeIdle
}

func newReplica(u *url.URL, roots *x509.CertPool) *replica {
	r := &replica{host: u.Host, prefix: strings.TrimRight(u.EscapedPath(), "/")}
	port := "80"
	if u.Scheme == "https" {
		port = "443"
		r.tls = &tls.Config{ServerName: u.Hostname(), RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(0), DynamicRecordSizingDisabled: true}
	}
	r.addr = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return r
}

// A dialError means that no byte of the call reached the replica.
type dialError struct{ error }

func (e *dialError) Unwrap() error { return e.error }

func (r *replica) do(req *Request, reply *http1.Message, dialBy, deadline time.Time) error {
	c := r.takeIdle()
	for ; c != nil && c.socket.HungUp(); c = r.takeIdle() {
		c.close()
	}
	if c != nil {
		// A server may close an idle connection just as it is taken.
		// That is the one failure after which the call is sent again.
		answered, err := r.exchange(c, req, reply, deadline)
		if answered || errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	c, err := dial(r.addr, r.tls, dialBy)
	if err != nil {
		return &dialError{err}
	}
	_, err = r.exchange(c, req, reply, deadline)
	return err
}

// exchange makes one call on c, and then keeps or closes c.
func (r *replica) exchange(c *conn, req *Request, reply *http1.Message, deadline time.Time) (answered bool, err error) {
	m := append(append(req.message[:0], req.Method...), ' ')
	m = append(append(m, r.prefix...), req.Target...)
	m = append(append(append(m, " HTTP/1.1\r\nHost: "...), r.host...), "\r\n"...)
	if len(req.Body) > 0 || string(req.Method) != http.MethodGet {
		m = http1.AppendLength(m, len(req.Body))
	}
	m = append(m, req.Header...)
	req.message = m

	answered, reusable, err := c.roundTrip(req, reply, deadline)
	if reusable {
		r.mu.Lock()
		r.idle = append(r.idle, c)
		r.mu.Unlock()
	} else {
		c.close()
	}
	return answered, err
}

func (r *replica) takeIdle() *conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := len(r.idle) - 1
	if last < 0 {
		return nil
	}
	c := r.idle[last]
	r.idle[last], r.idle = nil, r.idle[:last]
	r.unused = min(r.unused, last)
	return c
}

func (r *replica) closeIdle() {
	r.mu.Lock()
	stale := slices.Clone(r.idle[:r.unused])
	r.idle = slices.Delete(r.idle, 0, r.unused)
	r.unused = len(r.idle)
	r.mu.Unlock()
	for _, c := range stale {
		c.close()
	}
}
