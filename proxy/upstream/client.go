package upstream

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"trimset.dev/trimset/proxy/internal/http1"
)

// MaxReplyBytes bounds the body of a reply.
const MaxReplyBytes = 32 << 20

const (
	// asideFor is how long a replica that took no connection is passed over.
	asideFor = 5 * time.Second
	// replicaDialTime bounds a dial while there is another replica to try.
	replicaDialTime = 2 * time.Second
	// statusOverloaded is the status with which some vendors turn a call away.
	statusOverloaded = 529
)

var errTurnedAway = errors.New("it answered 429, 503 or 529")

// A Request is a call to send. It may be reused, which keeps its buffers.
type Request struct {
	Method []byte
	Target []byte // path and query, without the upstream's own prefix
	Header []byte // lines that end in CRLF, without Host and Content-Length
	Body   []byte
	// Meanwhile runs once the request is written, while the model works. It may
	// run more than once, or never.
	Meanwhile func()

	message []byte
	untried []*replica
}

// A Client calls one upstream. It is safe for concurrent use.
type Client struct {
	Config
	// PassedOver, if set, hears of each replica whose failure the caller is spared.
	PassedOver func(addr string, cause error)

	replicas []*replica
	turn     atomic.Uint32 // spreads calls over replicas that are equally busy
}

// NewClient returns a client that connects when it is first called.
func NewClient(config Config) *Client {
	c := &Client{Config: config}
	for _, u := range config.URLs {
		c.replicas = append(c.replicas, newReplica(u, config.Roots))
	}
	return c
}

// AppendKey appends the header line with the operator's key, if there is one.
func (c *Client) AppendKey(header []byte) []byte {
	if c.Key == "" {
		return header
	}
	return append(append(append(header, "Authorization: Bearer "...), c.Key...), "\r\n"...)
}

// Do sends req and reads the whole reply into reply, by the deadline. If a
// replica takes no connection or turns the call away, the next one is tried.
// An error quotes nothing that the upstream sent.
func (c *Client) Do(req *Request, reply *http1.Message, deadline time.Time) error {
	if len(c.replicas) == 1 {
		return c.replicas[0].do(req, reply, deadline, deadline)
	}

	first := int(c.turn.Add(1) % uint32(len(c.replicas)))
	req.untried = append(append(req.untried[:0], c.replicas[first:]...), c.replicas[:first]...)
	answered := false
	for {
		now := time.Now()
		r := req.takeLeastBusy(now)
		last := len(req.untried) == 0
		dialBy := deadline
		if !last {
			dialBy = now.Add(min(replicaDialTime, deadline.Sub(now)/2))
		}
		r.busy.Add(1)
		err := r.do(req, reply, dialBy, deadline)
		r.busy.Add(-1)

		switch _, unreached := errors.AsType[*dialError](err); {
		case unreached:
			r.asideUntil.Store(time.Now().Add(asideFor).UnixNano())
			if last && answered {
				return nil // an earlier replica's refusal says more than this failure
			}
		case err == nil && turnedAway(reply.Status):
			answered = true
		default:
			return err
		}
		if last {
			return err
		}
		if c.PassedOver != nil {
			c.PassedOver(r.addr, cmp.Or(err, errTurnedAway))
		}
	}
}

// takeLeastBusy removes the best replica from those that are untried. One that
// is set aside comes after all the others.
func (req *Request) takeLeastBusy(now time.Time) *replica {
	load := func(r *replica) int64 {
		if r.asideUntil.Load() > now.UnixNano() {
			return r.busy.Load() + 1<<32
		}
		return r.busy.Load()
	}
	best := 0
	for i, r := range req.untried {
		if load(r) < load(req.untried[best]) {
			best = i
		}
	}
	r := req.untried[best]
	req.untried = slices.Delete(req.untried, best, best+1)
	return r
}

func turnedAway(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == statusOverloaded
}

// CloseIdle closes the connections that have not been used since the last time
// that it was called. Calling it twice closes all that are idle.
func (c *Client) CloseIdle() {
	for _, r := range c.replicas {
		r.closeIdle()
	}
}
