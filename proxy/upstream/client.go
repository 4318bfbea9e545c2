package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/internal/budget"
)

// Limits on a reply. A request's headers have the same.
const (
	MaxReplyBytes  = 32 << 20
	MaxHeaderBytes = 64 << 10
	MaxHeaderLines = 1000
)

const (
	// replicaDialTime bounds a dial while there is another replica to try, or a call that may be cancelled.
	replicaDialTime = 2 * time.Second
	// statusOverloaded is the status with which some vendors turn a call away.
	statusOverloaded = 529
)

// ErrCallerGone is what a Call's Watch returns when nobody waits for the reply.
var ErrCallerGone = errors.New("the caller hung up")

// ErrOvertaken is the cause with which to cancel a Call because another upstream has answered first.
var ErrOvertaken = errors.New("another upstream answered first")

var (
	errTurnedAway = errors.New("it answered 429, 503 or 529")
	errSetAside   = errors.New("it is set aside until it passes a probe")
	errNoTime     = fmt.Errorf("no time is left to send the call: %w", os.ErrDeadlineExceeded)
)

// A Call is a request and its reply. It may be reused, which keeps its buffers.
type Call struct {
	Request  fasthttp.Request // its Host and target are filled in for each replica
	Target   []byte           // path and query, without the upstream's own prefix
	Deadline time.Time
	// Hurried says that Deadline is the caller's own, which a sound replica may miss.
	Hurried bool
	// Context, if set, ends the call at once, with its cause as the error. That costs a goroutine.
	Context context.Context
	// Meanwhile, if set, runs once the request is written, while the model
	// works. It may run more than once, or never.
	Meanwhile func()
	// Watch, if set, is called now and then while the model works. Its error ends the call.
	Watch func() error

	Reply     *fasthttp.ResponseHeader
	ReplyBody []byte
	Share     *budget.Share // which ReplyBody counts toward; may be nil

	uri     []byte
	untried []*replica
}

// Begin empties the request. Headers that are then added are sent as they are, and no others but Host and the length.
func (c *Call) Begin(method string) {
	c.Request.Reset()
	h := &c.Request.Header
	h.DisableSpecialHeader()
	h.DisableNormalizing()
	h.SetMethod(method)
	h.Add(fasthttp.HeaderHost, "")
}

// A Client calls one upstream. It is safe for concurrent use.
type Client struct {
	Config
	// Report hears of each replica that is passed over or set aside.
	Report func(addr string, cause error)

	replicas []*replica
	next     atomic.Uint32 // spreads calls over replicas that are equally busy

	open   context.Context
	close  context.CancelFunc
	probes sync.WaitGroup
}

// NewClient returns a client that connects when it is first called. Close releases it.
func NewClient(config Config) *Client {
	c := &Client{Config: config, Report: func(string, error) {}}
	c.open, c.close = context.WithCancel(context.Background())
	for _, u := range config.URLs {
		c.replicas = append(c.replicas, newReplica(u, &config))
	}
	return c
}

// Do sends a call and reads the whole reply. If a replica takes no connection
// or turns the call away, the next one is tried. An error quotes nothing that
// the upstream sent.
func (c *Client) Do(call *Call) error {
	if len(c.replicas) == 1 {
		return c.replicas[0].do(call, math.MaxInt64)
	}

	first := int(c.next.Add(1) % uint32(len(c.replicas)))
	call.untried = append(append(call.untried[:0], c.replicas[first:]...), c.replicas[:first]...)
	for answered, byWell := false, false; ; {
		r := call.takeLeastBusy()
		if byWell && r.down() {
			return nil // a working replica's refusal is better than a wait for one that is failing
		}
		last := len(call.untried) == 0
		dialTime := time.Until(call.Deadline)
		if !last || answered {
			dialTime = min(replicaDialTime, dialTime/2)
		}
		r.busy.Add(1)
		err := r.do(call, dialTime)
		r.busy.Add(-1)
		c.note(r, call, err)

		switch _, unreached := errors.AsType[*dialError](err); {
		case unreached && last && answered:
			return nil // an earlier replica's refusal says more than this failure
		case err == nil && turnedAway(call.Reply.StatusCode()):
			answered, byWell = true, byWell || !r.down()
		case !unreached:
			return err
		}
		if last {
			return err
		}
		c.Report(r.addr, cmp.Or(err, errTurnedAway))
	}
}

// takeLeastBusy removes the best replica from those that are untried. One that
// is set aside comes after all the others.
func (c *Call) takeLeastBusy() *replica {
	load := func(r *replica) int64 {
		if r.down() {
			return r.busy.Load() + 1<<32
		}
		return r.busy.Load()
	}
	best := 0
	for i, r := range c.untried {
		if load(r) < load(c.untried[best]) {
			best = i
		}
	}
	r := c.untried[best]
	c.untried = slices.Delete(c.untried, best, best+1)
	return r
}

func turnedAway(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == statusOverloaded
}

// Close stops the probes and closes the connections. No call may be under way.
func (c *Client) Close() {
	c.close()
	c.probes.Wait()
	for _, r := range c.replicas {
		r.dials.Wait()
		r.client.CloseIdleConnections()
	}
}
