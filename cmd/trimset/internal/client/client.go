// Package client calls trimset's REST API. Every error is one line that is safe
// to show on a terminal, says what to do where that is known, and never holds
// the key.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/cmd/trimset/internal/display"
	"trimset.dev/trimset/proxy/apikey"
)

const (
	timeout       = time.Minute
	maxReplyBytes = 256 << 20
)

// A Client calls one gateway with one key. It is for one goroutine.
type Client struct {
	Progress *display.Progress // on standard error, of work that takes a while

	base string
	host string // base less its path, which could hold a key
	key  string
	http *http.Client
}

// New returns a client of the gateway at baseURL. It makes no call.
func New(baseURL, key string) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.RawQuery != "" {
		return nil, errors.New("TRIMSET_URL must be the gateway's address, such as http://127.0.0.1:8800")
	}
	key = strings.TrimSpace(key)
	if _, ok := apikey.ScopeOf([]byte(key)); !ok {
		return nil, errors.New("set TRIMSET_KEY to a trimset key, such as the admin key (tsa_…) that the first start printed")
	}
	return &Client{
		Progress: display.NewProgress(os.Stderr),
		base:     strings.TrimRight(base.String(), "/"),
		host:     base.Scheme + "://" + base.Host,
		key:      key,
		http: &http.Client{
			// Following one would turn a POST into a GET, or take the key elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// URL returns the gateway's address.
func (c *Client) URL() *url.URL {
	base, _ := url.Parse(c.base) // New has checked it.
	return base
}

// Admin returns the path of an admin route. It escapes each segment.
func Admin(segments ...string) string {
	var path strings.Builder
	path.WriteString("/v1/admin")
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}

// Get reads path and decodes the reply. When the gateway refuses, the error of
// this and every other call is a *ProblemError.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return call[T](ctx, c, http.MethodGet, path, nil)
}

// Post sends body as JSON and decodes the reply.
func Post[T any](ctx context.Context, c *Client, path string, body any) (T, error) {
	return call[T](ctx, c, http.MethodPost, path, body)
}

// Patch sends body as a JSON merge patch and decodes the reply.
func Patch[T any](ctx context.Context, c *Client, path string, body any) (T, error) {
	return call[T](ctx, c, http.MethodPatch, path, body)
}

// Delete deletes path.
func Delete(ctx context.Context, c *Client, path string) error {
	_, err := c.send(ctx, http.MethodDelete, path, nil)
	return err
}

// List yields the items of a list, fetching each page when it is needed, and
// stops after an error. Filters with an empty value are left out.
func List[T any](ctx context.Context, c *Client, path string, filters map[string]string) iter.Seq2[T, error] {
	type page struct {
		Items        []T    `json:"items"`
		NextCursor   string `json:"next_cursor"`
		UnknownModel string `json:"unknown_model"`
	}
	return func(yield func(T, error) bool) {
		query := queryOf(filters)
		query.Set("limit", cmp.Or(filters["limit"], "1000"))
		for {
			p, err := Get[page](ctx, c, WithQuery(path, query))
			if err == nil && p.NextCursor != "" && p.NextCursor == query.Get("cursor") {
				err = fmt.Errorf("%s gave the same page twice", c.host)
			}
			if p.UnknownModel != "" {
				err = errors.New(display.Text(p.UnknownModel))
			}
			if err != nil {
				var zero T
				yield(zero, err)
				return
			}
			for _, item := range p.Items {
				if !yield(item, nil) {
					return
				}
			}
			if p.NextCursor == "" {
				return
			}
			query.Set("cursor", p.NextCursor)
		}
	}
}

// WithQuery adds parameters to a path, which may have some.
func WithQuery(path string, query url.Values) string {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	return strings.TrimSuffix(path+separator+query.Encode(), separator)
}

func queryOf(filters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range filters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	var value T
	reply, err := c.send(ctx, method, path, body)
	if err != nil {
		return value, err
	}
	if json.Unmarshal(reply, &value) != nil {
		return value, c.foreign()
	}
	return value, nil
}

func (c *Client) send(ctx context.Context, method, path string, body any) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return c.read(response)
}

func (c *Client) open(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var content []byte
	if body != nil {
		var err error
		if content, err = json.Marshal(body); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(content))
	if err != nil {
		return nil, c.unreachable(err)
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	return response, nil
}

// read returns the body of a success, or the problem.
func (c *Client) read(response *http.Response) ([]byte, error) {
	reply, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("read the reply from %s: %w", c.host, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, readProblem(c.host, response.StatusCode, reply)
	}
	return reply, nil
}

func (c *Client) unreachable(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("no answer from %s (%w); start `trimset serve` or set TRIMSET_URL", c.host, err)
}

func (c *Client) foreign() error {
	return fmt.Errorf("%s did not answer as trimset does; check TRIMSET_URL", c.host)
}
