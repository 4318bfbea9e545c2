package proxy

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/proxy/internal/splice"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/wire"
)

// What became of a call to a second model.
const (
	secondAnswered = "answered"
	secondFailed   = "failed"
)

// A Cascade names the second model, which is asked what the first model's policy escalates.
type Cascade struct {
	Model    string
	Upstream string // a name that the project may use; empty for the one that took the call
}

// A stage says which model of a cascade gave the answer to a question.
type stage struct {
	Cascade        // zero if the question has none
	second  string // the model that served it, if that was the second
}

func (s *stage) number() uint8 {
	switch {
	case s.second != "":
		return 2
	case s.Model != "":
		return 1
	}
	return 0
}

// findCascades gives each question its stage, or leaves the call with none if no question has a cascade.
func (c *call) findCascades() {
	if c.fellBack { // The second model goes with the first that the caller chose.
		return
	}
	for i, asked := range c.asked {
		if asked.Question == nil {
			continue
		}
		next, ok := c.project.Cascades[asked.Question.ID()]
		if !ok {
			next, ok = c.project.Cascades[asked.Question.FamilyID()]
		}
		next.Upstream = cmp.Or(next.Upstream, c.model.Name)
		switch home := next.Upstream == c.model.Name; {
		case !ok, home && next.Model == c.record.ModelRequested:
			continue
		case !home && (c.upstreams[next.Upstream] == nil || c.upstreams[next.Upstream].Format != c.model.Format):
			c.meter.cascades.add(secondFailed)
			c.log.Warn("a cascade's upstream cannot take calls of this format", zap.String("upstream", next.Upstream), zap.String("format", string(c.model.Format)))
			continue
		}
		if len(c.stages) == 0 {
			c.stages = slices.Grow(c.stages, len(c.asked))[:len(c.asked)]
			clear(c.stages)
		}
		c.stages[i].Cascade = next
	}
}

func (c *call) stageOf(i int) uint8 {
	if len(c.stages) == 0 {
		return 0
	}
	return c.stages[i].number()
}

// A secondCall asks a second model some of a call's questions.
type secondCall struct {
	call
	next   Cascade
	places []int // of its questions among the call's
}

// unsure returns a call for each second model that has something to answer.
func (c *call) unsure() (calls []*secondCall) {
	for i := range c.stages {
		next, v := c.stages[i].Cascade, &c.verdicts[i]
		if next.Model == "" || v.Source != gate.SourcePolicy || v.Action != gate.Escalate {
			continue
		}
		same := slices.IndexFunc(calls, func(s *secondCall) bool { return s.next == next })
		if same < 0 {
			same, calls = len(calls), append(calls, &secondCall{next: next})
		}
		calls[same].places = append(calls[same].places, i)
	}
	return calls
}

// escalate asks the second models what the first was unsure of, and returns the reply with their
// answers in it. Each of those is recorded, with the first model's as its shadow, and leaves c.record.
func (c *call) escalate(reply []byte) []byte {
	calls := c.unsure()
	if len(calls) == 0 || c.unheard || !c.from.share.Take(len(reply)-budget.FreeBytes) {
		return reply
	}
	c.dropScratch() // which is not held while a model works
	start := time.Now()
	for _, s := range calls {
		fate := secondFailed
		if joined := c.askSecond(s, reply); joined != nil {
			reply, fate = joined, secondAnswered
			c.rewritten = joined
		}
		c.meter.cascades.add(fate)
	}
	c.waitedAgain = time.Since(start)
	if c.unheard {
		for i := range c.record.Decisions {
			c.record.Decisions[i].ActionTaken, c.record.Decisions[i].ActionSource = "", ""
		}
	}
	return reply
}

// askSecond returns nil, and changes no answer, unless the second model gives one.
func (c *call) askSecond(s *secondCall, reply []byte) (joined []byte) {
	// Its client is not the first model's, so that its failures set none of that one's replicas aside.
	s.Proxy, s.from, s.memory, s.project, s.model = c.Proxy, c.from, c.memory, c.project, c.shadows.upstreams[s.next.Upstream]
	s.body, s.encoding, s.mediaType = c.body, c.encoding, c.mediaType
	s.out.Reply, s.out.Share, s.out.Watch = new(fasthttp.ResponseHeader), new(c.memory.requestShare()), c.out.Watch
	defer c.from.share.Absorb(s.out.Share)
	defer s.contain()
	defer s.dropScratch()

	content, err := s.ask(c)
	c.unheard = c.unheard || errors.Is(err, upstream.ErrCallerGone)
	var swaps []splice.Swap
	for from, answer := range s.reply.Answers {
		if err == nil && len(answer.Probabilities) > 0 {
			swaps = append(swaps, splice.Swap{Name: s.asked[from].Name, From: from, To: s.places[from]})
		}
	}
	if len(swaps) == 0 {
		c.log.Warn("a cascade's second model gave no answer, so the first model's stands",
			zap.String("upstream", s.next.Upstream), zap.String("model", s.next.Model), zap.Error(err))
		return nil
	}
	var named string
	if len(swaps) == len(c.asked) {
		named = cmp.Or(string(s.reply.Model), s.next.Model)
	}
	joined = splice.Replies(reply, content, swaps, named)
	c.takeAnswers(s, swaps)
	return joined
}

var (
	errNotSent    = errors.New("the call cannot be sent to that upstream")
	errUnreadable = errors.New("the reply cannot be read")
)

// ask sends the call, with a timeout of its own, and returns the reply's JSON once it has read it.
func (s *secondCall) ask(first *call) ([]byte, error) {
	s.sent = time.Now()
	s.setDeadline(s.sent)
	s.asked, s.only = first.asked, s.places
	switch {
	case s.from.late():
		return nil, errors.New("the caller's deadline has come")
	case !s.repeat(first, s.next.Model):
		return nil, errNotSent
	}
	s.out.Share.Ceiling = s.memory.replyCeiling
	if err := s.send(); err != nil {
		return nil, err
	}
	if status := s.out.Reply.StatusCode(); status >= http.StatusMultipleChoices {
		return nil, errors.New(http.StatusText(status))
	}
	s.record = first.record
	s.record.ModelRequested, s.record.LatencyMS, s.record.Decisions = s.next.Model, milliseconds(time.Since(s.sent)), nil
	content := s.replyContent()
	s.readReply(content)
	if s.unreadable != "" {
		return nil, errUnreadable
	}
	return content, nil
}

// takeAnswers gates and records the second model's answers, under the ids that the first model's had.
func (c *call) takeAnswers(s *secondCall, swaps []splice.Swap) {
	shadows := c.record
	shadows.RequestID, shadows.RawState, shadows.Decisions = wire.NewDecisionID(c.record.Time), nil, nil
	for _, swap := range swaps {
		asked, answer, v := s.asked[swap.From], s.reply.Answers[swap.From], &c.verdicts[swap.To]
		*v = c.project.Gate.DecideSecond(c.record.ModelServed, gate.Call{
			Name: asked.Name, Question: asked.Question, Model: s.record.ModelServed, DecisionID: v.DecisionID, Answer: answer, Tags: c.gateTags,
		})
		c.stages[swap.To].second = s.record.ModelServed
		d := decisionOf(asked, answer, v)
		d.Stage = 2
		c.noteAction(&d, v)
		s.record.Decisions = append(s.record.Decisions, d)

		i := slices.IndexFunc(c.record.Decisions, func(first row.Decision) bool { return first.ID == d.ID })
		first := c.record.Decisions[i]
		// It keeps what was done with the case, since a default rule must not label one that was blocked.
		first.ID, first.ShadowOf, first.ActionTaken, first.ActionSource = wire.NewDecisionID(c.record.Time), d.ID, d.ActionTaken, ""
		shadows.Decisions = append(shadows.Decisions, first)
		c.record.Decisions = slices.Delete(c.record.Decisions, i, i+1)
	}
	c.meter.addTokens(s.reply.Usage)
	s.shareUsage()
	c.recorder.Record(&s.record)
	c.recorder.Record(&shadows)
	c.record.RawState = nil // It is stored once for the request.
}

// audited reports whether a question's decision was drawn for audit.
func (c *call) audited(id uuid.UUID) bool {
	return slices.ContainsFunc(c.record.Decisions, func(d row.Decision) bool { return d.Audit && d.ID == id })
}
