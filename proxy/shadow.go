package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

const (
	shadowWorkers  = 64
	shadowQueue    = 256
	maxShadowBytes = 64 << 20 // of requests that wait or are under way
	// shadowTimeout also bounds how long a stop waits for a candidate.
	shadowTimeout = 10 * time.Second
	// No call is repeated while the spool is this far behind.
	shadowSpoolAge = 10 * time.Second
)

// What became of a call that was chosen for a candidate.
const (
	shadowRecorded = "recorded"
	shadowFailed   = "failed"
	shadowDropped  = "dropped"
)

// A Shadow asks for a share of a question's calls to be sent again, to a
// candidate model.
type Shadow struct {
	Model    string
	Upstream string // a name that the project may use; empty for the one that took the call
	Share    float64
	Audits   bool // every audited call is sent too
	DailyCap int  // calls by this gateway in a UTC day; 0 for no cap
}

// shadows holds the calls that wait for a candidate. Nothing in it can make a
// caller wait: what does not fit is dropped.
type shadows struct {
	// Clients of their own, so that a candidate's failures set no replica aside.
	upstreams map[string]*upstream.Client
	queue     chan *shadowCall
	bytes     atomic.Int64

	mu   sync.Mutex
	day  int64
	sent map[shadowed]int
}

// shadowed is a question, or a family, that has a candidate.
type shadowed struct {
	project  uuid.UUID
	question string
}

// A shadowCall owns copies of all that it needs of its primary.
type shadowCall struct {
	call // with no caller
	candidate
	primaries    []uuid.UUID // for each question asked; zero where it is not shadowed
	primaryModel string
	cascaded     bool // a question of the call has a cascade
}

// A candidate is a model that is asked off the caller's time.
type candidate struct {
	Cascade
	stage uint8 // 2 for the second model of a cascade, which is sent only the audited questions
}

// shadowOf returns the candidate for q, and the id under which it is set.
func (p *Project) shadowOf(q *wire.Question) (s Shadow, id string) {
	for _, id := range [...]string{q.ID(), q.FamilyID()} {
		if s, ok := p.Shadows[id]; ok {
			return s, id
		}
	}
	return Shadow{}, ""
}

// offerToCandidates queues the call once for each candidate that draws it, and for each second model that has an audit to answer.
func (c *call) offerToCandidates() {
	var calls []*shadowCall
	offer := func(i int, to candidate) {
		same := slices.IndexFunc(calls, func(other *shadowCall) bool { return other.candidate == to })
		if same < 0 {
			same, calls = len(calls), append(calls, &shadowCall{candidate: to})
		}
		s := calls[same]
		if to.stage == 2 {
			s.only = append(s.only, i)
		} else {
			s.primaries = append(s.primaries, make([]uuid.UUID, i-len(s.primaries))...)
		}
		s.primaries = append(s.primaries, c.verdicts[i].DecisionID)
	}
	var first uuid.UUID
	for i, asked := range c.asked {
		id := c.verdicts[i].DecisionID
		if id == uuid.Nil {
			continue
		}
		first = cmp.Or(first, id)
		audited, second := c.audited(id), Cascade{}
		if audited && c.stageOf(i) != 0 {
			second = c.stages[i].Cascade
			offer(i, candidate{second, 2})
		}
		s, setFor := c.project.shadowOf(asked.Question)
		trial := Cascade{s.Model, cmp.Or(s.Upstream, c.model.Name)}
		drawn := s.Audits && audited || s.Share > 0 && shadowDraw(first) < s.Share
		if drawn && trial != second && c.shadows.withinCap(shadowed{c.project.ID, setFor}, s.DailyCap, c.record.Time) {
			offer(i, candidate{Cascade: trial})
		}
	}
	for _, s := range calls {
		if !c.enqueue(s) {
			c.meter.shadows.add(shadowDropped)
		}
	}
}

// shadowDraw reads another hash than the audit sample does, so the two draws are independent.
func shadowDraw(id uuid.UUID) float64 {
	sum := sha256.Sum256(id[:])
	return float64(binary.BigEndian.Uint64(sum[:])) / (1 << 64)
}

func (s *shadows) withinCap(q shadowed, limit int, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if day := now.Unix() / (24 * 60 * 60); day > s.day {
		s.day, s.sent = day, make(map[shadowed]int)
	}
	s.sent[q]++
	return limit == 0 || s.sent[q] <= limit
}

func (c *call) enqueue(s *shadowCall) bool {
	model, size := c.shadows.upstreams[s.Upstream], int64(len(c.body))
	if model == nil || model.Format != c.model.Format || len(c.shadows.queue) == shadowQueue {
		return false
	}
	if c.shadows.bytes.Add(size) <= maxShadowBytes {
		c.copyInto(s, model)
		select {
		case c.shadows.queue <- s:
			return true
		default:
		}
	}
	c.shadows.bytes.Add(-size)
	return false
}

// copyInto gives s the call's request.
func (c *call) copyInto(s *shadowCall, model *upstream.Client) {
	s.Proxy, s.memory, s.project, s.model, s.asked = c.Proxy, c.memory, c.project, model, c.asked
	s.body, s.encoding, s.mediaType = bytes.Clone(c.body), bytes.Clone(c.encoding), bytes.Clone(c.mediaType)
	s.out.Reply = new(fasthttp.ResponseHeader)
	s.copyHead(c, true)

	s.primaryModel, s.cascaded = strings.Clone(c.record.ModelServed), len(c.stages) > 0
	s.gateTags = make(map[string]string, len(c.gateTags))
	for key, value := range c.gateTags {
		s.gateTags[strings.Clone(key)] = strings.Clone(value)
	}
	s.record = row.Call{
		Project: c.record.Project, Time: c.record.Time, Format: c.record.Format, ModelRequested: s.Model,
		ExternalRef: strings.Clone(c.record.ExternalRef), StateHash: c.record.StateHash, KeyID: c.record.KeyID,
		Session: strings.Clone(c.record.Session), TraceID: strings.Clone(c.record.TraceID), SpanID: strings.Clone(c.record.SpanID),
	}
	for _, tag := range c.record.Tags {
		s.record.Tags = append(s.record.Tags, row.Tag{Key: strings.Clone(tag.Key), Value: strings.Clone(tag.Value)})
	}
}

// runShadows serves the queue until ctx ends. What is left in it is dropped.
func (p *Proxy) runShadows(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case s := <-p.shadows.queue:
			size, fate := int64(len(s.body)), shadowDropped
			if p.status().Spool.AgeSeconds < shadowSpoolAge.Seconds() {
				fate = s.ask()
			}
			p.meter.shadows.add(fate)
			p.shadows.bytes.Add(-size)
		}
	}
}
