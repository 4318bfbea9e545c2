package proxy

import (
	"bytes"
	"net/http"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// askCandidate sends a shadow call and records its answers, each with the
// verdict that its primary's policy would give.
func (p *Proxy) askCandidate(s *shadowCall) (fate string) {
	fate = shadowFailed
	c := &call{Proxy: p, project: s.project, model: p.shadows.upstreams[s.candidate.Upstream], asked: s.asked, record: s.record}
	defer c.contain()
	if !s.rewrite() {
		return fate
	}
	defer c.back.Release()
	start := time.Now()
	err := c.model.Do(&s.request, &c.back, start.Add(min(s.project.Timeout, shadowTimeout)))
	if err != nil || c.back.Status != http.StatusOK {
		return fate
	}
	c.record.LatencyMS, c.record.RequestID = milliseconds(time.Since(start)), wire.NewDecisionID(c.record.Time)
	body := c.decompress(c.back.Get("content-encoding"), c.back.Body, upstream.MaxReplyBytes, largeReply, badReplyEncoding)
	if c.readReply(body); c.unreadable != "" {
		return fate
	}
	for i, primary := range s.primaries {
		if answer := c.reply.Answers[i]; primary != uuid.Nil && answer.Valid() {
			asked := s.asked[i]
			v := s.project.Gate.Decide(gate.Call{
				Name: asked.Name, Question: asked.Question, Model: s.primaryModel, DecisionID: primary, Answer: answer, Tags: s.gateTags,
			})
			if v.GuaranteeStatus != "" {
				v.GuaranteeStatus = gate.NoGuarantee // The policy's is about another model.
			}
			d := decisionOf(asked, answer, &v)
			d.ID, d.ShadowOf = wire.NewDecisionID(c.record.Time), primary
			c.record.Decisions = append(c.record.Decisions, d)
		}
	}
	if len(c.record.Decisions) == 0 {
		return fate
	}
	c.shareUsage()
	p.recorder.Record(&c.record)
	return shadowRecorded
}

// rewrite makes the request ask for the candidate, uncompressed.
func (s *shadowCall) rewrite() bool {
	body, err := wire.Decompress(nil, s.encoding, s.request.Body, s.project.MaxBody)
	if err != nil {
		return false
	}
	object, err := wire.JSONPart(s.mediaType, body)
	if err != nil || !bytes.Contains(body, object) {
		return false
	}
	s.request.Body = bytes.Replace(body, object, withModel(object, s.candidate.Model), 1)
	return true
}

// withModel returns a JSON object with its "model" replaced or added.
func withModel(object []byte, model string) []byte {
	out := injson.AppendQuoted([]byte(`{"model":`), []byte(model))
	s := injson.New(object)
	for more := s.Enter('{'); more; more = s.Next('}') {
		name, value := s.Key(), s.Raw()
		if value == nil {
			value = []byte("null")
		}
		if string(name) != "model" {
			out = append(append(injson.AppendQuoted(append(out, ','), name), ':'), value...)
		}
	}
	return append(out, '}')
}
