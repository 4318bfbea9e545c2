package upstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/proxy"

	"trimset.dev/trimset/proxy/internal/socket"
)

const (
	// A round trip is taken to be twice the time to connect, within these bounds.
	minRoundTrip, maxRoundTrip = 10 * time.Millisecond, 500 * time.Millisecond
	// idleTime is less than that after which common servers and NATs drop a connection.
	idleTime = 50 * time.Second
)

// connLifetime makes a busy connection look its host up again.
var connLifetime = time.Minute

// A dialError means that no byte of the call reached the replica.
type dialError struct{ error }

func (e *dialError) Unwrap() error { return e.error }

func hostPort(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme], "1080")
	return net.JoinHostPort(u.Hostname(), port)
}

// dial connects to the replica, through its proxy if it has one.
func (r *replica) dial(_ string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var start atomic.Pointer[time.Time] // after the look-up, which is no part of a round trip
	dialer := net.Dialer{Control: func(string, string, syscall.RawConn) error {
		start.Store(new(time.Now()))
		return nil
	}}
	tcp, err := dialer.DialContext(ctx, "tcp", hostPort(cmp.Or(r.proxy, r.url)))
	if err != nil {
		return nil, err
	}
	s, err := socket.New(tcp.(*net.TCPConn))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { s.Close() })()

	c := &conn{Conn: s, socket: s, client: r.client, retireAt: time.Now().Add(connLifetime)}
	c.onSend = c.send
	if r.proxy != nil {
		err = r.passProxy(c)
	}
	c.roundTrip = min(minRoundTrip+2*time.Since(*start.Load()), maxRoundTrip)
	if err == nil && r.url.Scheme == "https" {
		err = c.secure(r.tls, r.url)
	}
	if err != nil {
		s.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return c, nil
}

func (c *conn) secure(config *tls.Config, peer *url.URL) error {
	config = config.Clone()
	config.ServerName = peer.Hostname()
	secure := tls.Client(c.Conn, config)
	c.Conn = secure
	return secure.Handshake()
}

// forwards reports whether the replica's proxy is sent its calls in the open, with whole URLs.
func (r *replica) forwards() bool {
	return r.proxy != nil && r.url.Scheme == "http" && !strings.HasPrefix(r.proxy.Scheme, "socks")
}

// passProxy makes c, which leads to the proxy, ready for the replica's calls.
func (r *replica) passProxy(c *conn) error {
	switch r.proxy.Scheme {
	case "http":
	case "https":
		if err := c.secure(r.tls, r.proxy); err != nil {
			return err
		}
	default:
		socks, err := proxy.FromURL(r.proxy, connected{c})
		if err == nil {
			_, err = socks.Dial("tcp", r.addr)
		}
		return err
	}
	if r.forwards() {
		return nil
	}
	var request fasthttp.RequestHeader
	request.SetMethod(http.MethodConnect)
	request.SetRequestURI(r.addr)
	request.SetHost(r.addr)
	r.authorize(&request)
	if _, err := request.WriteTo(c); err != nil {
		return err
	}
	var reply fasthttp.ResponseHeader
	if reply.Read(bufio.NewReaderSize(c, MaxHeaderBytes)) != nil {
		return errors.New("the proxy did not answer CONNECT")
	}
	if reply.StatusCode()/100 != 2 {
		return fmt.Errorf("the proxy answered CONNECT with %d", reply.StatusCode())
	}
	return nil
}

// authorize adds the login from the proxy's URL, if it has one.
func (r *replica) authorize(h *fasthttp.RequestHeader) {
	if user := r.proxy.User; user != nil {
		password, _ := user.Password()
		h.Set(fasthttp.HeaderProxyAuthorization, "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
}

// connected is a dialer whose connection is already made.
type connected struct{ net.Conn }

func (c connected) Dial(string, string) (net.Conn, error) { return c.Conn, nil }
