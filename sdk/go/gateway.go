package trimset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"
)

const (
	maxReplyBytes = 256 << 20

	firstWait   = 500 * time.Millisecond
	longestWait = time.Minute
)

// A gateway makes the calls to the server.
type gateway struct {
	url, key string
	client   http.Client
}

func newGateway(baseURL, key string, opts *Options) (*gateway, error) {
	if u, err := url.Parse(baseURL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("baseURL must be the gateway's http or https URL")
	}
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("key must be an ingest key, such as tsi_…")
	}
	return &gateway{url: strings.TrimRight(baseURL, "/"), key: key, client: http.Client{
		Transport: opts.Transport,
		Timeout:   opts.Timeout,
		// A redirect would take the key elsewhere, and turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// A reply has a status, or else the error that kept it from coming.
type reply struct {
	url        string
	status     int
	body       []byte
	retryAfter time.Duration
	err        error
}

func (r reply) worthRetrying() bool {
	return r.err != nil || r.status == http.StatusTooManyRequests || r.status >= 500
}

func (r reply) refusesKey() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

// problem explains a reply that is not a success.
func (r reply) problem() error {
	if r.err != nil {
		return r.err
	}
	var stated struct{ Detail string }
	_ = json.Unmarshal(r.body, &stated) // A load balancer's page has only its status to give.
	return fmt.Errorf("%s answered %d %.300s", r.url, r.status, stated.Detail)
}

func (g *gateway) call(ctx context.Context, method, path string, body []byte, etag string) reply {
	req, err := http.NewRequestWithContext(ctx, method, g.url+path, bytes.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	req.Header.Set("Authorization", "Bearer "+g.key)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "trimset-go/"+Version)
	if etag != "" {
		req.Header.Set("If-None-Match", `"`+etag+`"`)
	}
	resp, err := g.client.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes)); err != nil {
		return reply{err: err}
	}
	seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16) // 0 without one
	return reply{url: req.URL.Redacted(), status: resp.StatusCode, body: body, retryAfter: min(time.Duration(seconds)*time.Second, longestWait)}
}

// backoff returns the wait after this many failures in a row.
func backoff(failures int) time.Duration {
	half := min(firstWait<<min(failures, 10), longestWait) / 2
	return half + rand.N(half)
}
