// Package trimset gates a decision model's answers inside the application, and
// sends records and outcomes to a trimset gateway in the background.
//
// [Client.Decide] gates and logs a call to a model, and [Client.Outcome] sends
// the truth when it is known.
//
// Make one [Client] for the whole program, and close it before the program
// ends. It is safe for concurrent use. Only WaitForPolicies, Flush and Close
// ever wait: with the gateway down, verdicts come from the last policies and
// items stay queued.
//
// The package is public API: a program that builds against one release builds
// against every later one.
package trimset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"trimset.dev/trimset/gate"
)

// Version is the SDK's version, which it states to the gateway.
const Version = "0.1.0"

// Options adjust a Client. The zero value of each is its default.
type Options struct {
	// Defaults has the action for when no policy applies, by question. Without
	// one it is the project's own, or else Escalate.
	Defaults map[string]gate.Action
	// DefaultModel is the model of a call that names none.
	DefaultModel string

	PollInterval time.Duration // between checks for new policies, give or take a fifth; 30 s
	MaxPolicyAge time.Duration // without word from the gateway, after which no policy applies; 24 h
	CachePath    string        // a file that keeps the policies from one start to the next; none

	BufferSize    int           // items that may wait, past which the oldest is dropped; 10,000
	BatchSize     int           // items in one request, up to 1,000; 100
	FlushInterval time.Duration // that an item waits for its batch to fill; 1 s
	Timeout       time.Duration // of one request; 5 s

	Transport http.RoundTripper // [http.DefaultTransport]
	Logger    *slog.Logger      // takes the warnings; [slog.Default]
}

func (o *Options) complete() error {
	for name, action := range o.Defaults {
		if _, err := gate.ParseAction(string(action)); err != nil {
			return fmt.Errorf("the default for %q: %w", name, err)
		}
	}
	if min(o.PollInterval, o.MaxPolicyAge, o.FlushInterval, o.Timeout) < 0 || min(o.BufferSize, o.BatchSize) < 0 {
		return errors.New("a duration or a size is negative")
	}
	o.Defaults = maps.Clone(o.Defaults)
	o.PollInterval, o.MaxPolicyAge = cmp.Or(o.PollInterval, 30*time.Second), cmp.Or(o.MaxPolicyAge, 24*time.Hour)
	o.BufferSize, o.BatchSize = cmp.Or(o.BufferSize, 10_000), min(cmp.Or(o.BatchSize, 100), maxBatchItems)
	o.FlushInterval, o.Timeout = cmp.Or(o.FlushInterval, time.Second), cmp.Or(o.Timeout, 5*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return nil
}

// A Client gates answers with a project's policies, and reports to its gateway.
type Client struct {
	opts     Options
	policies *policies
	worker   *worker
	recent   recentAnswers
	warnOnce *onceLogger
	byName   atomic.Bool // it has warned of a policy that was found by name alone
}

// New returns a client for the gateway at baseURL and an ingest key. It starts
// to fetch the policies, and does not wait for them.
func New(baseURL, key string, opts Options) (*Client, error) {
	if err := opts.complete(); err != nil {
		return nil, fmt.Errorf("trimset: %w", err)
	}
	g, err := newGateway(baseURL, key, &opts)
	if err != nil {
		return nil, fmt.Errorf("trimset: %w", err)
	}
	c := &Client{opts: opts, policies: newPolicies(g, &opts), recent: recentAnswers{capacity: opts.BufferSize}, warnOnce: newOnceLogger(opts.Logger)}
	c.worker = startWorker(g, c.policies, &opts)
	return c, nil
}

// WaitForPolicies waits for the first policies, until which every verdict is a
// default. It fails when the key is refused, ctx ends or the client is closed
// before they come.
func (c *Client) WaitForPolicies(ctx context.Context) error {
	var held *bundle
	err := c.worker.wait(ctx, func() bool {
		held = c.policies.held.Load()
		return held.gate != nil || held.refusal != nil
	})
	return cmp.Or(err, held.refusal)
}

// Flush sends what is queued now, and waits until all of it is delivered. It
// fails when ctx ends or the client is closed before that, and with [ErrDropped]
// if anything has been lost since the last Flush.
func (c *Client) Flush(ctx context.Context) error { return c.worker.flush(ctx) }

// ErrDropped says that [Client.Dropped] has risen.
var ErrDropped = errors.New("trimset: items were dropped")

// Close flushes for as long as the gateway takes batches, gives up after two
// seconds with no progress, and stops the background work. Its error says how
// many items were left undelivered. Gate still works afterwards.
func (c *Client) Close() error {
	c.worker.drain()
	if lost := c.worker.stop(); lost > 0 {
		return fmt.Errorf("trimset: closed with %d items undelivered", lost)
	}
	return nil
}

// Dropped counts the items that could not be read, were lost to a full buffer
// or to closing, or that the gateway refused.
func (c *Client) Dropped() int { return c.worker.dropped() }

// PolicyAge returns the time since the gateway last confirmed the policies, or
// false while there are none.
func (c *Client) PolicyAge() (time.Duration, bool) {
	held := c.policies.held.Load()
	if held.gate == nil {
		return 0, false
	}
	return max(time.Since(held.confirmed), 0), true
}
