package db

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// connect returns a new pool for database, or for the user's default if that is empty.
func (d *DB) connect(database string) (driver.Conn, error) {
	o := d.Options()
	o.Auth.Database, o.DialStrategy, o.TransportFunc = database, d.dial, newPatientTransport
	maps.Copy(o.Settings, sessionSettings)
	if len(o.Addr) == 1 {
		return clickhouse.Open(o)
	}
	f := new(failover)
	for _, addr := range o.Addr {
		one := *o
		one.Addr = []string{addr}
		pool, err := clickhouse.Open(&one)
		if err != nil {
			return nil, err // The first would have failed alike, so none is open.
		}
		f.hosts = append(f.hosts, pool)
	}
	f.Conn = f.hosts[0]
	if o.ConnOpenStrategy != clickhouse.ConnOpenInOrder {
		f.current.Store(rand.Int64N(int64(len(f.hosts))))
	}
	return f, nil
}

// A dialError means that a host was sent no query.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

// hostsLeftKey is the context's key for how many hosts, this one included, share the time to connect.
type hostsLeftKey struct{}

// dial connects to a pool's one host.
func (d *DB) dial(ctx context.Context, _ int, o *clickhouse.Options, handshake clickhouse.Dial) (result clickhouse.DialResult, err error) {
	addr := o.Addr[0]
	if d.locate != nil {
		addr = d.locate()
	}
	if hosts, ok := ctx.Value(hostsLeftKey{}).(int); ok {
		deadline, _ := ctx.Deadline() // The driver always sets one.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/time.Duration(hosts))
		defer cancel()
	}
	if o.Protocol == clickhouse.Native {
		result, err = dialNative(ctx, addr, *o, handshake)
	} else {
		result, err = handshake(ctx, addr, o)
	}
	if err != nil {
		return result, dialError{err}
	}
	return result, nil
}

// dialNative ties a connection to ctx until its handshake is over. The driver
// does not, and a frozen server accepts connections.
func dialNative(ctx context.Context, addr string, o clickhouse.Options, handshake clickhouse.Dial) (clickhouse.DialResult, error) {
	dial := new(net.Dialer).DialContext
	if o.TLS != nil {
		dial = (&tls.Dialer{Config: o.TLS}).DialContext
	}
	conn, err := dial(ctx, "tcp", addr)
	if err != nil {
		return clickhouse.DialResult{}, err
	}
	o.DialContext = func(context.Context, string) (net.Conn, error) { return conn, nil }
	untie := context.AfterFunc(ctx, func() { conn.Close() })
	result, err := handshake(ctx, addr, &o)
	if !untie() {
		err = fmt.Errorf("connect to %s: %w", addr, ctx.Err())
	}
	if err != nil {
		conn.Close()
	}
	return result, err
}

// A patientTransport lets a context's deadline replace the driver's read timeout,
// as it does on a native connection. A deletion sends nothing until it has ended.
type patientTransport struct{ timed, untimed *http.Transport }

func newPatientTransport(timed *http.Transport) (http.RoundTripper, error) {
	untimed := timed.Clone()
	untimed.ResponseHeaderTimeout = 0
	return patientTransport{timed, untimed}, nil
}

func (t patientTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, ok := r.Context().Deadline(); ok {
		return t.untimed.RoundTrip(r)
	}
	return t.timed.RoundTrip(r)
}

func (t patientTransport) CloseIdleConnections() {
	t.timed.CloseIdleConnections()
	t.untimed.CloseIdleConnections()
}
