package proxy

import (
	"bytes"
	"net/http"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// ask sends the call and records the candidate's answers, each with the
// verdict that its primary's policy would give.
func (s *shadowCall) ask() (fate string) {
	fate = shadowFailed
	defer s.contain()
	s.out.Deadline = time.Now().Add(min(s.project.Timeout, shadowTimeout))
	s.out.Share = new(s.memory.requestShare())
	defer s.out.Share.Release()
	if !s.renameModel(s.candidate.Model) || !s.rewrite() {
		return fate
	}
	start := time.Now()
	if s.model.Do(&s.out) != nil || s.out.Reply.StatusCode() != http.StatusOK {
		return fate
	}
	s.record.LatencyMS, s.record.RequestID = milliseconds(time.Since(start)), wire.NewDecisionID(s.record.Time)
	defer s.dropScratch()
	s.readReply(s.replyContent())
	if s.unreadable != "" {
		return fate
	}
	for i, primary := range s.primaries {
		if answer := s.reply.Answers[i]; primary != uuid.Nil && answer.Valid() {
			asked := s.asked[i]
			v := s.project.Gate.Decide(gate.Call{
				Name: asked.Name, Question: asked.Question, Model: s.primaryModel, DecisionID: primary, Answer: answer, Tags: s.gateTags,
			})
			if v.GuaranteeStatus != "" {
				v.GuaranteeStatus = gate.NoGuarantee // The policy's is about another model.
			}
			d := decisionOf(asked, answer, &v)
			d.ID, d.ShadowOf = wire.NewDecisionID(s.record.Time), primary
			s.record.Decisions = append(s.record.Decisions, d)
		}
	}
	if len(s.record.Decisions) == 0 {
		return fate
	}
	s.shareUsage()
	s.recorder.Record(&s.record)
	return shadowRecorded
}

// rewrite makes the request ask for the candidate, uncompressed.
func (s *shadowCall) rewrite() bool {
	defer s.dropScratch()
	body := s.content(s.encoding, s.body, s.project.MaxBody, largeRequest, badRequestEncoding)
	if s.unreadable != "" || !s.out.Share.Take(len(body)-budget.FreeBytes) {
		return false
	}
	object, err := wire.JSONPart(string(s.mediaType), body)
	if err != nil || !bytes.Contains(body, object) {
		return false
	}
	s.out.Request.SetBodyRaw(bytes.Replace(body, object, withModel(object, s.candidate.Model), 1))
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
