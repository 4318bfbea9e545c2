// Package trimset gates a decision model's answers inside the application, and
// sends records and outcomes to a trimset gateway in the background.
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
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// Version is the SDK's version, which it states to the gateway.
const Version = "0.1.0"

// closeTimeout is how long Close tries to deliver what is queued.
const closeTimeout = 2 * time.Second

// Options adjust a Client. The zero value of each is its default.
type Options struct {
	// Defaults has the action for when no policy applies, by question. Without
	// one it is the project's own, or else Escalate.
	Defaults map[string]gate.Action
	// DefaultModel is the model of a call that names none.
	DefaultModel string

	PollInterval time.Duration // between checks for new policies, give or take a fifth; 30 s
	MaxPolicyAge time.Duration // without word from the gateway, after which no policy applies; no limit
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
	o.PollInterval = cmp.Or(o.PollInterval, 30*time.Second)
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
	c := &Client{opts: opts, policies: newPolicies(g, &opts)}
	c.worker = startWorker(g, c.policies, &opts)
	return c, nil
}

// A Call is one answer to gate. It has either Probabilities or Answer.
type Call struct {
	Question      string    // its name
	Probabilities []float64 // in the question's order; for yes or no, just P(yes)
	Answer        []byte    // one of a reply's answers, in either vendor format
	ModelServed   string    // the model that the reply names

	// DecisionID is that of a decision which is recorded elsewhere. The action
	// is then reported for it. Without one, the verdict has a new id.
	DecisionID uuid.UUID
	// Definition is the question as it was asked, from [wire.ParseQuestions] or
	// [wire.ParseQuestion]. It keeps a policy from deciding a question that was
	// reworded, and is needed where the options vary.
	Definition *wire.Question
	// Default is the action if no policy applies.
	Default gate.Action
	// Tags choose the rules of a policy with segments. LogExchange records the
	// one that did.
	Tags map[string]string
}

// Gate decides whether an answer is safe to act on. It never fails or waits,
// and given Probabilities and no DecisionID it does not allocate.
func (c *Client) Gate(call Call) gate.Result {
	held, now := c.policies.held.Load(), time.Now()
	asked := gate.Call{
		Name:       call.Question,
		Question:   call.Definition,
		Model:      cmp.Or(call.ModelServed, c.opts.DefaultModel),
		DecisionID: call.DecisionID,
		Answer:     wire.Answer{Probabilities: call.Probabilities},
		Tags:       call.Tags,
		Default:    cmp.Or(call.Default, c.opts.Defaults[call.Question]),
		Stale:      c.opts.MaxPolicyAge > 0 && now.Sub(held.confirmed) > c.opts.MaxPolicyAge,
	}
	if call.Answer != nil {
		asked.Answer = wire.ParseAnswer(cmp.Or(call.Definition, held.gate.Question(call.Question)), call.Answer)
	}
	if call.DecisionID == uuid.Nil {
		asked.DecisionID = wire.NewDecisionID(now)
		return held.gate.Decide(asked)
	}
	verdict := held.gate.Decide(asked)
	if err := c.queue(item{kind: actions}, reportOf(verdict)); err != nil {
		c.opts.Logger.Warn("trimset did not report an action", "error", err)
	}
	return verdict
}

// WaitForPolicies waits for the first policies, until which every verdict is a
// default. It fails when ctx ends or the client is closed before they come.
func (c *Client) WaitForPolicies(ctx context.Context) error {
	return c.worker.wait(ctx, func() bool { return c.policies.held.Load().gate != nil })
}

// Flush sends what is queued now, and waits until all of it is delivered or
// dropped. It fails when ctx ends or the client is closed before that.
func (c *Client) Flush(ctx context.Context) error { return c.worker.flush(ctx) }

// Close flushes for up to two seconds and stops the background work. Its error
// says how many items were left undelivered. Gate still works afterwards.
func (c *Client) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = c.worker.flush(ctx) // What is left is counted next.
	if lost := c.worker.stop(); lost > 0 {
		return fmt.Errorf("trimset: closed with %d items undelivered", lost)
	}
	return nil
}

// Dropped counts the items that were lost to a full buffer or to closing, or
// that the gateway refused.
func (c *Client) Dropped() int { return c.worker.dropped() }

// PolicyAge returns the time since the gateway last confirmed the policies, or
// false before the first.
func (c *Client) PolicyAge() (time.Duration, bool) {
	held := c.policies.held.Load()
	if held.gate == nil {
		return 0, false
	}
	return max(time.Since(held.confirmed), 0), true
}
